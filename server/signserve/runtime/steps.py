"""Work written as a generator, which hands out its network calls so that those of many streams can be batched."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

Call = tuple["Batched[Any, Any]", Any]
# Yields a call and is sent its result. Yielding None asks for nothing, and lets more urgent work go first.
Steps = Generator[Call | None, Any, T]
# Of recognition: the calls to the tagger, to a model of signs and to the speller, and the search between them.
Part = Literal["tag", "signs", "spell", "search"]
StepRunner = Callable[[Steps[Any]], Any]  # does the work, and may raise to give it up


@dataclass(frozen=True, eq=False)
class Batched(Generic[Item, T]):
    """`run` gives a result for each of up to `max_batch_size` items.

    `is_native` says that it spends nearly all of its time outside Python's lock. Its time is counted to `part`.
    """

    name: str
    run: Callable[[Sequence[Item]], Sequence[T]]
    max_batch_size: int = 1
    is_native: bool = False
    part: Part | None = None

    def __call__(self, item: Item) -> Steps[T]:
        result: T = yield self, item
        return result


def run_steps(steps: Steps[T]) -> T:
    """Does the work here and now, a call at a time."""
    try:
        call = next(steps)
        while True:
            call = steps.send(call[0].run([call[1]])[0] if call else None)
    except StopIteration as done:
        result: T = done.value
        return result
    finally:
        steps.close()


def run_together(work: Sequence[Steps[T]]) -> list[T]:
    """As `run_steps` for each, a step at a time, so that their calls make batches."""
    results: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(work)))
    while answers:
        calls = defaultdict[Batched[Any, Any], list[tuple[int, Any]]](list)
        for number, answer in answers.items():
            try:
                while not (call := work[number].send(answer)):
                    answer = None
                calls[call[0]].append((number, call[1]))
            except StopIteration as done:
                results[number] = done.value
        answers = {}
        for batched, waiting in calls.items():
            for start in range(0, len(waiting), batched.max_batch_size):
                numbers, items = zip(*waiting[start : start + batched.max_batch_size], strict=True)
                answers.update(zip(numbers, batched.run(items), strict=True))
    return [results[number] for number in range(len(work))]
