"""Counts the insertions, deletions and substitutions between two sequences, as NIST's sclite does."""

from collections.abc import Iterable, Sequence
from typing import Any

# Sclite's costs; they decide among alignments, and each counts as one error.
_GAP = 3
_SWAP = 4


def errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    row = [(_GAP * n, n) for n in range(len(hypothesis) + 1)]  # cost, errors
    for count, expected in enumerate(reference, 1):
        above = row
        row = [(_GAP * count, count)]
        for n, got in enumerate(hypothesis):
            wrong = expected.casefold() != got.casefold()
            moves = [(above[n], _SWAP * wrong), (row[n], _GAP), (above[n + 1], _GAP)]
            paths = ((cost + added, so_far + bool(added)) for (cost, so_far), added in moves)
            row.append(min(paths, key=lambda path: path[0]))
    return row[-1][1]


def word_errors(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> dict[str, Any]:
    """Pooled over pairs of a reference and a hypothesis."""
    wrong = words = 0
    for reference, hypothesis in pairs:
        wrong += errors(reference, hypothesis)
        words += len(reference)
    return {"errors": wrong, "words": words, "wer": round(wrong / max(words, 1), 4)}
