"""Makes an epoch's batches ahead of the network, in worker processes."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch
from torch.utils.data import DataLoader, Dataset

from signserve.runtime.cores import usable_cores

T = TypeVar("T")

_MAX_WORKERS = 12


class _Batches(Dataset[T]):
    def __init__(self, makers: Sequence[Callable[[], T]]) -> None:
        self._makers = makers

    def __len__(self) -> int:
        return len(self._makers)

    def __getitem__(self, index: int) -> T:
        return self._makers[index]()


def made_ahead(makers: Sequence[Callable[[], T]], workers: int | None) -> Iterator[T]:
    """Each maker's batch, in order. By default a GPU gets workers, and a CPU keeps its cores for the network.

    Workers are forks, since they read the corpus's nameless file. So there are none but on Linux.
    """
    if workers is None:
        workers = min(usable_cores() - 1, _MAX_WORKERS) if torch.cuda.is_available() else 0
    if sys.platform != "linux":
        workers = 0
    context = "fork" if workers else None
    # With a generator of its own, the loader leaves alone the random numbers that dropout draws.
    yield from DataLoader(
        _Batches(makers), None, num_workers=workers, multiprocessing_context=context, generator=torch.Generator()
    )
