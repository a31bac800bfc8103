"""A camera's pictures."""

import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from signserve.errors import SignserveError
from signserve.media.frame import Pixels


def camera(source: int | str = 0, *, stop: threading.Event | None = None) -> Iterator[tuple[float, Pixels]]:
    """Times in milliseconds and RGB pictures, until `stop` is set.

    `source` is a camera's number or device, an address such as `rtsp://…`, or a video file that stands in.
    """
    stop = stop or threading.Event()
    if "://" not in str(source):
        return _local_camera(source, stop)
    from signserve.media.network_camera import network_camera  # which the client otherwise does without

    return network_camera(str(source), stop)


def _local_camera(source: int | str, stop: threading.Event) -> Iterator[tuple[float, Pixels]]:
    number = int(source) if str(source).isdecimal() else None
    if number is None and not os.access(source := str(source), os.F_OK):  # OpenCV would take it for a pipeline
        # It is not quoted, since it may be an address with a password and no scheme.
        raise SignserveError("no_camera", "There is no such camera or file. Begin an address with rtsp:// or the like.")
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
            advice = "Check that it is connected, that no other program has it, and that this one is allowed to use it."
            raise SignserveError("no_camera", f"The camera {source} gives no picture. {advice}")
        while read and not stop.is_set():
            t_ms = capture.get(cv2.CAP_PROP_POS_MSEC) if recorded else 1000 * (time.perf_counter() - start_s)
            yield t_ms, np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8)
            read, picture = capture.read()
        if not (read or recorded):
            raise SignserveError("no_camera", f"The camera {source} stopped. Check its cable, and start again.")
    finally:
        capture.release()
