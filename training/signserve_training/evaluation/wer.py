"""Word error rate as NIST's sclite counts it, and PHOENIX's rules for tidying glosses first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from signserve_training.error_rates import errors

_RENAMED = {"S0NNE": "SONNE", "HABEN2": "HABEN", "ZEIGEN": "ZEIGEN-BILDSCHIRM"}
_UNSCORED = {"__EMOTION__", "__PU__", "__LEFTHAND__", "__EPENTHESIS__"}
_SPELT = r"(?:[A-Z]|SCH|NN)(?:\+(?:[A-Z]|SCH|NN))*"


def score(pairs: Iterable[tuple[Sequence[str], Sequence[str]]], protocol: str = "plain") -> dict[str, Any]:
    """Pooled over pairs of a reference and a hypothesis."""
    tidied = [
        (tidy(reference, protocol, reference=True), tidy(hypothesis, protocol, reference=False))
        for reference, hypothesis in pairs
    ]
    wrong = sum(errors(*pair) for pair in tidied)
    words = sum(len(reference) for reference, _ in tidied)
    return {"errors": wrong, "words": words, "wer": round(wrong / max(words, 1), 4)}


def tidy(glosses: Sequence[str], protocol: str, *, reference: bool) -> list[str]:
    """For PHOENIX-2014 this is the official script as it acts: it sees one gloss a line, so it joins none."""
    if protocol == "plain" or (protocol == "phoenix2014" and reference):
        return list(glosses)
    if protocol == "phoenix2014":
        # The paper's decoder merges repeats before the script sees them.
        stripped = (
            re.sub(r"loc-|cl-|qu-|poss-|lh-|-PLUSPLUS", "", g) for g, _ in groupby(glosses) if g not in _UNSCORED
        )
        return [re.sub(r"(?<=[A-Z]{2})RAUM", "", _RENAMED.get(gloss, gloss)) for gloss in stripped]
    kept = (
        re.sub(r"loc-|cl-|-PLUSPLUS|(?<=\w)RAUM$", "", gloss)
        for gloss in glosses
        if not re.fullmatch(r"__\w+__", gloss)
    )
    text = " ".join(kept)
    if reference:
        text = text.replace("WIE AUSSEHEN", "WIE-AUSSEHEN")
        text = re.sub(rf"(?<!\S){_SPELT}(?: {_SPELT})+(?!\S)", lambda run: run[0].replace(" ", "+"), text)
    return [gloss for gloss, _ in groupby(text.split())]


def score_files(stm: Path, ctm: Path) -> dict[str, Any]:
    """NIST's reference and hypothesis files. A sentence with no hypothesis counts as an empty one."""

    def lines(path: Path) -> list[list[str]]:
        return [
            line.split() for line in path.read_text(encoding="utf-8").splitlines() if line.strip() and line[:2] != ";;"
        ]

    hypothesis = defaultdict(list)
    for name, _, _, _, gloss, *_ in sorted(lines(ctm), key=lambda line: float(line[2])):
        hypothesis[name].append(gloss)
    return score((line[5:], hypothesis[line[0]]) for line in lines(stm))
