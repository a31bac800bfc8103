import threading
import time
from contextlib import closing
from functools import partial

import pytest

from signserve.runtime.scheduler import Scheduler
from signserve.runtime.steps import Batched


@pytest.fixture
def sizes():
    return []


@pytest.fixture
def scheduler(sizes):
    with closing(Scheduler(1, 60, lambda _, size: sizes.append(size))) as made:
        yield made


def together(scheduler, jobs):
    """Submits (steps, urgent) pairs while the one core is taken, and gives their futures."""
    began, go = threading.Event(), threading.Event()
    scheduler.submit(Batched("hold", lambda _: [(began.set(), go.wait())])(None), urgent=True)
    began.wait()
    futures = [scheduler.submit(steps, urgent=urgent).future for steps, urgent in jobs]
    go.set()
    return futures


def test_calls_that_wait_together_run_together_up_to_the_most(scheduler, sizes):
    double = Batched("double", lambda items: [2 * item for item in items], max_batch_size=4)
    futures = together(scheduler, [(double(n), True) for n in range(10)])
    assert [future.result(30) for future in futures] == list(range(0, 20, 2)) and sizes == [1, 4, 4, 2]


def test_a_lone_call_does_not_wait_for_company(scheduler):
    assert scheduler.submit(Batched("same", list, max_batch_size=4)(7), urgent=True).future.result(30) == 7


def thread_of(scheduler, batched):
    job = scheduler.submit(steps := batched(None), next(steps), urgent=True, hold=True)
    scheduler.run_held()
    return job.future.result(30)


def test_a_caller_runs_only_the_calls_that_have_been_quick(scheduler, monkeypatch):
    cpu_s = [0]
    monkeypatch.setattr("signserve.runtime.scheduler.thread_time", lambda: cpu_s[0])

    def run(cost_s, _):
        cpu_s[0] += cost_s
        return [threading.current_thread()]

    quick, slow = (Batched("call", partial(run, cost_s), max_batch_size=4) for cost_s in (0.001, 0.05))
    threads = []
    for batched in (quick, slow, quick, slow):
        threads.append(thread_of(scheduler, batched))
        time.sleep(0.1)  # for the pool's thread to go back to sleep, or it might take the next call
    assert [thread is threading.current_thread() for thread in threads] == [False, False, True, False]


def test_the_wait_is_bounded_however_much_else_there_is_to_do():
    order = []
    rare, usual = Batched("rare", list, max_batch_size=4), Batched("usual", list)
    with closing(Scheduler(1, 0, lambda name, _: order.append(name))) as scheduler:
        for future in together(scheduler, [(rare(0), True), *[(usual(0), True) for _ in range(3)]]):
            future.result(30)
    assert order == ["hold", "rare", "usual", "usual", "usual"]


def test_a_fault_in_a_batch_fails_only_its_own_job(scheduler):
    invert = Batched("invert", lambda items: [1 / item for item in items], max_batch_size=4)
    first, second, third = together(scheduler, [(invert(n), True) for n in (1, 0, 2)])
    assert (first.result(30), third.result(30)) == (1, 0.5) and isinstance(second.exception(30), ZeroDivisionError)


def order_of_steps(scheduler):
    """Of a clip that came first, and five frames. Each has ten steps."""
    order = []

    def job(name):
        for _ in range(10):
            order.append(name)
            yield None

    for future in together(scheduler, [(job("clip"), False), *[(job("frame"), True) for _ in range(5)]]):
        future.result(30)
    return order


def test_frames_go_before_a_clip(scheduler, monkeypatch):
    monkeypatch.setattr("signserve.runtime.scheduler._MAX_STARVATION_S", float("inf"))
    assert order_of_steps(scheduler) == ["frame"] * 50 + ["clip"] * 10


def test_a_clip_that_has_waited_long_enough_gets_a_step_among_the_frames(scheduler):
    order = []

    def slow_frame():
        order.append("frame")
        yield time.sleep(0.11)

    def clip():
        for _ in range(3):
            yield order.append("clip")

    for future in together(scheduler, [*[(slow_frame(), True) for _ in range(4)], (clip(), False)]):
        future.result(30)
    assert order.index("clip") < 2 and order[-1] == "frame"


def test_a_frame_does_not_wait_for_a_clips_long_step(scheduler):
    began, done = threading.Event(), threading.Event()
    clip = scheduler.submit(Batched("long", lambda _: [(began.set(), done.wait(30))[1]])(None), urgent=False)
    began.wait()
    scheduler.submit(Batched("frame", lambda _: [done.set()])(None), urgent=True)
    assert clip.future.result(60)


def test_a_cancelled_job_is_closed(scheduler):
    began, closed = threading.Event(), threading.Event()

    def endless():
        try:
            while True:
                yield began.set()
        finally:
            closed.set()

    job = scheduler.submit(endless(), urgent=False)
    assert began.wait(30) and job.future.cancel() and closed.wait(30)
