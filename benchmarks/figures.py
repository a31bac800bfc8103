"""Tables of figures, and each figure's 95% interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from signserve_training.evaluation.reports.statistics import wilson

_DRAWS = 4000


@dataclass
class Table:
    """The results page shows it in the place of `{{name}}`. A row is known by its first cell."""

    name: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        if len(cells) != len(self.columns):
            raise ValueError(f"{self.name} has {len(self.columns)} columns, and this row has {len(cells)}: {cells}")
        self.rows.append([f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells])

    def cell(self, row: str, column: str) -> str:
        return {each[0]: each for each in self.rows}[row][self.columns.index(column)]

    def markdown(self) -> str:
        return "\n".join(f"| {' | '.join(row)} |" for row in [self.columns, ["---"] * len(self.columns), *self.rows])


def share(hits: Iterable[bool]) -> str:
    """Of independent trials, with Wilson's interval."""
    trials = list(hits)
    mean = sum(trials) / len(trials)
    return _shown(100 * np.array([mean, *wilson(mean, len(trials))]), "%")


def percent(groups: Iterable[Sequence[float]]) -> str:
    """A pooled share, such as errors in words. Each group is a count and what it is of, and groups are resampled."""
    return _shown(100 * _bootstrap(groups), "%")


def ratio(groups: Iterable[Sequence[float]], unit: str = "", decimals: int = 1) -> str:
    """One sum over another, such as two contenders' times. Groups are resampled."""
    return _shown(_bootstrap(groups), unit, decimals)


def _bootstrap(groups: Iterable[Sequence[float]]) -> np.ndarray:
    pairs = np.array(list(groups), float)
    sums = np.random.default_rng(0).multinomial(len(pairs), np.full(len(pairs), 1 / len(pairs)), _DRAWS) @ pairs
    sums = sums[sums[:, 1] > 0]
    return np.array([pairs[:, 0].sum() / pairs[:, 1].sum(), *np.percentile(sums[:, 0] / sums[:, 1], [2.5, 97.5])])


def _shown(figure: np.ndarray, unit: str, decimals: int | None = None) -> str:
    """A share has a decimal only where its interval is narrow."""
    value, low, high = figure
    decimals = int(high - low < 5) if decimals is None else decimals
    return f"{value:.{decimals}f}{unit} ({low:.{decimals}f}{' to ' if low < 0 else '–'}{high:.{decimals}f})"
