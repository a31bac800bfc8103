"""Ends a worker that hangs, so that its supervisor replaces it.

uvicorn's own check is answered by a thread, which goes on answering while the event loop is blocked. `faulthandler`'s
timer needs neither that loop nor Python's lock, and writes every thread's stack to standard error before it exits.
"""

import asyncio
import faulthandler

_BEATS = 10  # within the limit


def exit_after(seconds: float) -> None:
    """Unless this is called again before then."""
    faulthandler.dump_traceback_later(seconds, exit=True)


def watch_event_loop(limit_s: float) -> None:
    exit_after(limit_s)
    asyncio.get_running_loop().call_later(limit_s / _BEATS, watch_event_loop, limit_s)
