"""Scores a hypothesis file against a reference file, both in NIST's formats, for comparison with sclite."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.figures import Table
from benchmarks.run import Run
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


def measure(run: Run) -> Iterator[Table]:
    folder = run.data / "phoenix2014"
    found = score_files(folder / "phoenix2014-groundtruth-test.stm", folder / "c2slr-test.ctm")
    table = Table("sclite", ["Words", "Errors", "Word error rate", "Published"])
    table.add(found["words"], found["errors"], f"{found['wer']:.1%}", "20.4%")
    yield table
