"""Holds the keypoint frames of many streams until a common tick.

Their network calls then make one batch, the same code runs for each while the processor's caches still hold it, and the
event loop and the scheduler take turns instead of fighting for Python's lock.
"""

import asyncio

TICK_S = 0.04
BATCH_TICKS = 3  # times as long for messages of several frames, which are fewer and have waited already
_MIN_STREAMS = 3  # fewer seldom meet in a tick
_MAX_FRAMES = 32  # in a tick; more save little, and the last would wait long for the rest
_COUNT_EVERY_S = 0.5


class Ticker:
    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._tick: asyncio.Event | None = None
        self._frames = 0
        self._streams: set[int] = set()
        self._counted_s = 0.0
        self._has_company = False

    def period_s(self, stream: int, now_s: float) -> float:
        """The time that a stream's frame may wait on purpose: 0 unless other streams have lately asked too."""
        if now_s - self._counted_s > _COUNT_EVERY_S:
            self._has_company = len(self._streams) >= _MIN_STREAMS and now_s - self._counted_s < 2 * _COUNT_EVERY_S
            self._streams.clear()
            self._counted_s = now_s
        self._streams.add(stream)
        return self._period_s if self._has_company else 0

    async def wait(self) -> None:
        if (tick := self._tick) is None:
            tick = self._tick = asyncio.Event()
            self._frames = 0
            asyncio.get_running_loop().call_later(self._period_s, self._release, tick)
        self._frames += 1
        if self._frames == _MAX_FRAMES:
            self._release(tick)
        await tick.wait()

    def _release(self, tick: asyncio.Event) -> None:
        if self._tick is tick:
            self._tick = None
        tick.set()
