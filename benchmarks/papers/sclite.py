"""Scores a hypothesis file against a reference file, both in NIST's formats, for comparison with sclite."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

from signserve_training.error_rates import word_errors


def score_files(stm: Path, ctm: Path) -> dict[str, Any]:
    """NIST's reference and hypothesis files. A sentence with no hypothesis counts as an empty one."""

    def lines(path: Path) -> list[list[str]]:
        return [
            line.split() for line in path.read_text(encoding="utf-8").splitlines() if line.strip() and line[:2] != ";;"
        ]

    hypothesis = defaultdict(list)
    for name, _, _, _, gloss, *_ in sorted(lines(ctm), key=lambda line: float(line[2])):
        hypothesis[name].append(gloss)
    return word_errors((line[5:], hypothesis[line[0]]) for line in lines(stm))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stm", type=Path)
    parser.add_argument("ctm", type=Path)
    print(score_files(**vars(parser.parse_args())))
