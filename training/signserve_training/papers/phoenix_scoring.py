"""PHOENIX's rules for tidying glosses before their errors are counted."""

import re
from collections.abc import Sequence
from itertools import groupby

_RENAMED = {"S0NNE": "SONNE", "HABEN2": "HABEN", "ZEIGEN": "ZEIGEN-BILDSCHIRM"}
_UNSCORED = {"__EMOTION__", "__PU__", "__LEFTHAND__", "__EPENTHESIS__"}
_SPELT = r"(?:[A-Z]|SCH|NN)(?:\+(?:[A-Z]|SCH|NN))*"


def tidied(reference: Sequence[str], hypothesis: Sequence[str], protocol: str) -> tuple[list[str], list[str]]:
    return tidy(reference, protocol, reference=True), tidy(hypothesis, protocol, reference=False)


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
