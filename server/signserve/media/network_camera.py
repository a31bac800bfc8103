"""The pictures of a camera at an address, with reconnection. Only a command or a program names one, never a request."""

import logging
import queue
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np
from av.format import Flags

from signserve.errors import SignserveError
from signserve.media.frame import Pixels

_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")
# Over TCP, since a lost packet smears the hands for a second. A playlist may name no file of this machine.
_OPTIONS = {
    "rtsp_transport": "tcp",
    "protocol_whitelist": ",".join([*_SCHEMES, "tcp", "tls", "rtp", "crypto", "data"]),
    "analyzeduration": "500000",
    "fpsprobesize": "0",  # pictures that wait for the probe would all seem to arrive at once
}
# An `@` after the host may end a password that holds `/`, `?` or `#`, so that the seeming host is a user's name.
_HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?)(?:[/?#][^@]*)?")
_TIMEOUT_S = 5
_FIRST_WAIT_S = 0.25
_MAX_WAIT_S = 5
_POLL_S = 0.2
_USUAL_INTERVAL_MS = 40
_BACKLOG = 15  # pictures; a reader that is slower than the camera loses the oldest

_log = logging.getLogger(__name__)

Item = tuple[float, av.VideoFrame] | BaseException


def network_camera(url: str, stop: threading.Event) -> Iterator[tuple[float, Pixels]]:
    """Raises `no_camera` if it gives no first picture. After that it reconnects, and times go on rising."""
    pictures: queue.Queue[Item] = queue.Queue(_BACKLOG)
    receiver = _Receiver(url, pictures)
    threading.Thread(target=receiver.run, name="camera", daemon=True).start()
    try:
        while not stop.is_set():
            try:
                item = pictures.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if isinstance(item, BaseException):
                raise item
            yield item[0], np.asarray(item[1].to_ndarray(format="rgb24"), np.uint8)
    finally:
        receiver.done.set()


def _shown(url: str) -> str:
    """The scheme, and the host if it is certain. Cameras also take a password in the path or the query."""
    scheme, _, rest = url.partition("://")
    if scheme not in _SCHEMES:
        return "at that address"
    return f"{scheme}://{host[1] if (host := _HOST.fullmatch(rest)) else '…'}"


class _Receiver:
    """Decodes on a thread of its own, so that the connection never backs up behind the reader."""

    def __init__(self, url: str, pictures: queue.Queue[Item]) -> None:
        self.done = threading.Event()
        self._url = url
        self._pictures = pictures
        self._start_s = time.perf_counter()
        self._last_ms: float | None = None

    def run(self) -> None:
        try:
            self._keep_receiving()
        except BaseException as error:
            self._put(error)

    def _keep_receiving(self) -> None:
        wait_s = 0.0
        while not self.done.wait(wait_s):
            before_ms = self._last_ms
            fault = self._receive()
            if self._last_ms is None:
                raise self._refusal(f"gives no picture ({fault}). Check the address, and that it is on.")
            if self._last_ms != before_ms and not self.done.is_set():
                _log.warning("The camera %s was lost (%s). Reconnecting.", _shown(self._url), fault)
                wait_s = 0
            wait_s = min(max(2 * wait_s, _FIRST_WAIT_S), _MAX_WAIT_S)

    def _receive(self) -> str:
        """One connection's pictures. Gives why they ended."""
        scheme = self._url.partition("://")[0]  # the errors of `urlsplit` quote the password
        if scheme not in _SCHEMES:
            raise self._refusal(f"cannot be opened. An address begins with {', '.join(_SCHEMES)}.")
        try:
            with av.open(self._url, options=_OPTIONS, timeout=_TIMEOUT_S) as container:
                if not container.streams.video:
                    return "it has no video"
                if container.duration and scheme.startswith("http"):
                    raise self._refusal("is a recording, not a live stream. Download it, and caption the file.")
                offset_ms = None
                has_clock = Flags.no_timestamps not in Flags(container.format.flags)  # MJPEG has none
                for packet in container.demux(container.streams.video[0]):
                    if self.done.is_set():
                        break
                    with suppress(av.InvalidDataError):  # as before the first key frame
                        for frame in packet.decode():
                            offset_ms = self._stamp(frame, frame.time if has_clock else None, offset_ms)
                            if container.format.name == "hls":  # seconds of it come at once, and must not be dropped
                                self.done.wait(self._start_s + (self._last_ms or 0) / 1000 - time.perf_counter())
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            pass  # refused below, so that FFmpeg's error, which has the whole address, is not chained to ours
        except av.ExitError:
            return f"it sent nothing for {_TIMEOUT_S} s"
        except av.FFmpegError as error:
            return str(error.strerror)  # its own text has the whole address
        else:
            return "it ended the stream"
        raise self._refusal(f"wants a user name and password: {scheme}://USER:PASSWORD@ADDRESS.")

    def _stamp(self, frame: av.VideoFrame, own_s: float | None, offset_ms: float | None) -> float:
        """By the camera's clock, if it has one, as that has no jitter. A new connection or a jump goes on from ours."""
        now_ms = 1000 * (time.perf_counter() - self._start_s)
        own_ms = now_ms if own_s is None else 1000 * own_s
        last_ms = self._last_ms or 0
        if offset_ms is None or not 0 < own_ms + offset_ms - last_ms < 1000 * _TIMEOUT_S:
            offset_ms = max(now_ms, last_ms + _USUAL_INTERVAL_MS) - own_ms
        self._last_ms = own_ms + offset_ms
        self._put((self._last_ms, frame))
        return offset_ms

    def _put(self, item: Item) -> None:
        if self._pictures.full():
            with suppress(queue.Empty):
                self._pictures.get_nowait()
        self._pictures.put(item)

    def _refusal(self, fault: str) -> SignserveError:
        return SignserveError("no_camera", f"The camera {_shown(self._url)} {fault}")
