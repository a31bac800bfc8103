"""A camera's pictures."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from signserve.errors import SignserveError
from signserve.media.frame import Pixels


def camera(source: int | str = 0) -> Iterator[tuple[float, Pixels]]:
    """Times in milliseconds and RGB pictures, from a camera's number or device, or a video file that stands in."""
    number = int(source) if str(source).isdecimal() else None
    if number is None and not Path(source := str(source)).exists():  # OpenCV would open an address too
        raise _no_camera(source)
    recorded = number is None and Path(str(source)).is_file()
    capture = cv2.VideoCapture(source if number is None else number)
    try:
        if not recorded:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, 640)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, 480)
            capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # a slow reader gets the newest picture, not a backlog
        start_s = time.perf_counter()
        read, picture = capture.read()
        if not read:
            raise _no_camera(source)
        while read:
            t_ms = capture.get(cv2.CAP_PROP_POS_MSEC) if recorded else 1000 * (time.perf_counter() - start_s)
            yield t_ms, np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8)
            read, picture = capture.read()
        if not recorded:
            raise SignserveError("no_camera", f"The camera {source} stopped. Check its cable, and start again.")
    finally:
        capture.release()


def _no_camera(source: int | str) -> SignserveError:
    advice = "Check that it is connected, that no other program has it, and that this one is allowed to use it."
    return SignserveError("no_camera", f"The camera {source} gives no picture. {advice}")
