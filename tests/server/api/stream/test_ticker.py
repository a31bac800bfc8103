import asyncio

from signserve.api.stream.ticker import Ticker


async def held(streams, period_s=0.01, then_s=100.6):
    """Which of some streams, which all came a moment ago too, are still held once all have come again."""
    ticker = Ticker(period_s)
    for stream in streams:
        await ticker.wait(stream, 100)
    waits = [asyncio.create_task(ticker.wait(stream, then_s)) for stream in streams]
    await asyncio.sleep(0)
    waiting = [stream for stream, wait in zip(streams, waits, strict=True) if not wait.done()]
    await asyncio.wait_for(asyncio.gather(*waits), 30)
    return waiting


def test_the_frames_of_several_streams_wait_for_one_tick():
    assert asyncio.run(held([1, 2, 3], period_s=0.2)) == [1, 2, 3]


def test_a_full_tick_does_not_wait_for_its_time():
    assert asyncio.run(held(range(64), period_s=600)) != []


def test_a_stream_with_little_company_never_waits():
    assert asyncio.run(held([1, 2])) == asyncio.run(held([1, 1, 1, 1])) == []


def test_company_that_has_long_gone_does_not_count():
    assert asyncio.run(held([1, 2, 3], then_s=110)) == []


def test_a_period_of_nothing_turns_the_tick_off():
    assert asyncio.run(held([1, 2, 3], period_s=0)) == []
