"""Counts the insertions, deletions and substitutions between two sequences, as NIST's sclite does."""

from collections.abc import Sequence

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
            row.append(
                min(((cost + added, so_far + bool(added)) for (cost, so_far), added in moves), key=lambda w: w[0])
            )
    return row[-1][1]
