import asyncio

import pytest

from signserve.api.stream.ticker import Ticker


@pytest.mark.parametrize(
    ("streams", "then_s", "period_s"),
    [([1, 2, 3], 100.6, 0.04), ([1, 2], 100.6, 0), ([1, 1, 1, 1], 100.6, 0), ([1, 2, 3], 110, 0)],
)
def test_only_a_stream_that_has_lately_had_company_waits(streams, then_s, period_s):
    ticker = Ticker(0.04)
    for stream in streams:
        ticker.period_s(stream, 100)
    assert ticker.period_s(1, then_s) == period_s


@pytest.mark.parametrize(("frames", "period_s"), [(3, 0.2), (64, 600)])
def test_frames_wait_until_their_tick_is_due_or_full(frames, period_s):
    async def first_is_held():
        ticker = Ticker(period_s)
        first = asyncio.create_task(ticker.wait())
        await asyncio.sleep(0)
        is_held = not first.done()
        await asyncio.wait_for(asyncio.gather(first, *(ticker.wait() for _ in range(frames - 1))), 30)
        return is_held

    assert asyncio.run(first_is_held())
