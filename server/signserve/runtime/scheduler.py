"""The one pool of threads that decodes and infers, with a thread at work for each core.

Urgent jobs, which are cameras' frames, go first. Any other job gives way to them at each of its steps, and gets a turn
now and then however many there are. Calls that can be batched wait for each other while there is other urgent work
to do, up to a bound; so a lone stream never waits, and batches grow with the load.

While frames are coming, other jobs leave one core free for them.

A job that has lately made no native call, such as the reading of a keypoint file, holds Python's lock nearly all the
time. A frame takes that lock anew after each of its many calls to OpenCV and ONNX Runtime, and would wait each time.
So such jobs run one at a time, pause while a frame is worked on, and let go of the lock every millisecond.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter, sleep, thread_time
from typing import Any

from signserve.runtime.steps import Batched, Call, Steps

BATCH_WAIT_S = 0.015
_MAX_STARVATION_S = 0.1  # the longest that jobs that are not urgent, all together, go without a step
_QUICK_S = 0.01
_MAX_BORROWED_S = 0.03  # of a thread from outside the pool, after which it begins no other batch
_CALL_SMOOTHING = 8  # batches
_LIVE_S = 0.25  # after an urgent job, for which more are expected
_PYTHON_BOUND_STEPS = 30  # with no native call
_PYTHON_TURN_S = 0.001
_HANDOVER_S = 0.00001  # long enough for a thread that waits for Python's lock to take it


@dataclass(eq=False)
class Job:
    """`worked_s` is the time that threads have spent on it, alone or in a batch."""

    steps: Steps[Any]
    urgent: bool
    future: Future[Any] = field(default_factory=Future)
    worked_s: float = 0.0
    since_s: float = 0.0  # when it began to wait for a batch
    value: Any = None  # the item of the call that it waits for, and then the result
    error: Exception | None = None
    python_steps: int = 0  # in a row

    @property
    def is_python_bound(self) -> bool:
        return not self.urgent and self.python_steps >= _PYTHON_BOUND_STEPS


class Scheduler:
    """`on_batch` is told the name and the size of each batch."""

    def __init__(self, cores: int, batch_wait_s: float, on_batch: Callable[[str, int], None]) -> None:
        self._cores = cores
        self._batch_wait_s = batch_wait_s
        self._on_batch = on_batch
        self._changed = threading.Condition(threading.Lock())
        self._urgent: deque[Job] = deque()
        self._other: deque[Job] = deque()
        self._calls: dict[Batched[Any, Any], list[Job]] = {}
        self._held: deque[tuple[Job, Batched[Any, Any] | None]] = deque()
        self._call_s: dict[Batched[Any, Any], float] = {}  # of CPU, lately, for one call and the step that follows it
        self._busy = self._busy_with_other = 0
        self._turn_s = self._urgent_s = 0.0
        self._python_is_taken = False
        self._closed = False
        # One to spare, so that a frame need not wait for the end of a clip's step, which a large file can make long.
        self._threads = [threading.Thread(target=self._work, name="scheduler", daemon=True) for _ in range(cores + 1)]
        for thread in self._threads:
            thread.start()

    def submit(self, steps: Steps[Any], call: Call | None = None, *, urgent: bool, hold: bool = False) -> Job:
        """`call` is what steps that were begun elsewhere wait for. Cancelling the job's future stops it.

        With `hold`, the pool does not see the job until `run_held`.
        """
        job = Job(steps, urgent, value=call[1] if call else None, since_s=perf_counter())
        with self._changed:
            self._urgent_s = job.since_s if urgent else self._urgent_s
            if hold:
                self._held.append((job, call[0] if call else None))
            else:
                self._queue(job, call[0] if call else None)
                self._wake()
        return job

    def run_held(self) -> None:
        """Runs, on this thread, the waiting calls of the kinds that have been quick. Any other is left to the pool.

        They are mostly small array operations. Beside a busy event loop, a thread waits for Python's lock after each.
        """
        end_s = perf_counter() + _MAX_BORROWED_S
        while True:
            with self._changed:
                while self._held:
                    self._queue(*self._held.popleft())
                quick = (batched for batched in self._calls if self._call_s.get(batched, _QUICK_S) < _QUICK_S)
                batched = next(quick, None) if perf_counter() < end_s else None
                if batched is None:
                    return self._wake()
                jobs = self._take(batched)
            self._run_batch(batched, jobs)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _wake(self) -> None:
        if (self._urgent or self._calls or self._other) and self._busy - self._busy_with_other < self._cores:
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                while not (chosen := self._choose()):
                    if self._closed:
                        return
                    self._changed.wait()
                task, urgent = chosen
                self._busy += 1
                self._busy_with_other += not urgent
                if self._busy < self._cores and (self._urgent or self._calls or self._next_other(perf_counter())):
                    self._changed.notify()
            task()
            with self._changed:
                self._busy -= 1
                self._busy_with_other -= not urgent
            del chosen, task  # or an idle thread would keep its last job's frame or file

    def _choose(self) -> tuple[Callable[[], None], bool] | None:
        now = perf_counter()
        if self._busy - self._busy_with_other >= self._cores or self._closed:
            return None
        for batched, jobs in self._calls.items():
            may_grow = self._urgent and now - jobs[0].since_s < self._batch_wait_s
            if len(jobs) >= batched.max_batch_size or not may_grow:
                return partial(self._run_batch, batched, self._take(batched)), True
        if self._busy < self._cores and (job := self._next_other(now)):
            self._other.remove(job)
            self._turn_s = now
            self._python_is_taken |= job.is_python_bound
            return partial(self._advance_in_python if job.is_python_bound else self._advance, job), False
        if self._urgent:
            return partial(self._advance, self._urgent.popleft()), True
        return None

    def _take(self, batched: Batched[Any, Any]) -> list[Job]:
        jobs = self._calls[batched]
        if rest := jobs[batched.max_batch_size :]:
            self._calls[batched] = rest
        else:
            del self._calls[batched]
        return jobs[: batched.max_batch_size]

    def _next_other(self, now: float) -> Job | None:
        is_starving = now - self._turn_s > _MAX_STARVATION_S
        is_live = now - self._urgent_s < _LIVE_S
        if (self._urgent and not is_starving) or self._busy_with_other >= max(self._cores - is_live, 1):
            return None
        may_take_python = not self._python_is_taken and (is_starving or self._busy == self._busy_with_other)
        return next((job for job in self._other if may_take_python or not job.is_python_bound), None)

    def _advance_in_python(self, job: Job) -> None:
        sleep(_HANDOVER_S)
        self._advance(job)
        self._python_is_taken = False

    def _advance(self, *jobs: Job) -> None:
        """Their endings are told together, since whoever waits for one would compete for Python's lock."""
        for job, ending in [(job, self._step(job)) for job in jobs]:
            if ending:
                _settle(job, ending)

    def _step(self, job: Job) -> Exception | None:
        """Runs a job up to a call that may be batched, or to its end. One that is not urgent takes a short turn."""
        start = perf_counter()
        while True:
            try:
                if job.future.cancelled():
                    job.steps.close()
                    return None
                call = job.steps.throw(job.error) if job.error else job.steps.send(job.value)
            except Exception as error:
                job.worked_s += perf_counter() - start
                return error
            batched, job.value, job.error = (*call, None) if call else (None, None, None)
            job.python_steps = 0 if batched and batched.is_native else job.python_steps + 1
            if batched and (batched.max_batch_size == 1 or job.is_python_bound):
                self._call(batched, [job])
                batched = None
            if batched or not (job.urgent or (job.is_python_bound and perf_counter() - start < _PYTHON_TURN_S)):
                break
        job.since_s = perf_counter()
        job.worked_s += job.since_s - start
        with self._changed:
            self._queue(job, batched)
        return None

    def _queue(self, job: Job, batched: Batched[Any, Any] | None) -> None:
        if batched is None:
            return (self._urgent if job.urgent else self._other).append(job)
        self._calls.setdefault(batched, []).append(job)

    def _run_batch(self, batched: Batched[Any, Any], jobs: list[Job]) -> None:
        start_s = thread_time()
        self._call(batched, jobs)
        cpu_s = thread_time() - start_s  # not the clock's time, much of which a busy server spends on Python's lock
        urgent = [job for job in jobs if job.urgent]
        for job in urgent:
            job.worked_s += cpu_s
        self._advance(*urgent)  # all go on here, so that their next calls meet in one batch too
        each_s = (thread_time() - start_s) / len(jobs)
        with self._changed:
            usual_s = self._call_s.get(batched, each_s)
            self._call_s[batched] = usual_s + (each_s - usual_s) / _CALL_SMOOTHING
            self._other.extend(job for job in jobs if not job.urgent)

    def _call(self, batched: Batched[Any, Any], jobs: list[Job]) -> None:
        try:
            results = list(zip(jobs, batched.run([job.value for job in jobs]), strict=True))
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].error = error
                return
            for job in jobs:  # alone, so that only the one at fault fails
                self._call(batched, [job])
            return
        self._on_batch(batched.name, len(jobs))
        for job, result in results:
            job.value = result


def _settle(job: Job, ending: Exception) -> None:
    job.value = job.error = None
    if not job.future.set_running_or_notify_cancel():
        return
    if isinstance(ending, StopIteration):
        job.future.set_result(ending.value)
    else:
        job.future.set_exception(ending)
