"""Signs that are read only as they are sampled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from signserve.keypoints.sign import Sign, SignTable
from signserve.keypoints.track import Floats

T = TypeVar("T")


def in_batches(items: Iterable[T], size: int = 128) -> Iterator[list[T]]:
    waiting = iter(items)
    while batch := list(islice(waiting, size)):
        yield batch


class LazySigns:
    def __init__(self, readers: Sequence[Callable[[], Sign]]) -> None:
        self._readers = readers

    def __len__(self) -> int:
        return len(self._readers)

    def __iter__(self) -> Iterator[Sign]:
        return (read() for read in self._readers)

    def table(self, rows: NDArray[np.intp]) -> SignTable:
        return SignTable([self._readers[row]() for row in rows.tolist()])

    def sample(self, rows: NDArray[np.intp], progress: Floats) -> Floats:
        """As `SignTable.sample`."""
        return self.table(rows).sample(np.arange(len(rows)), progress)
