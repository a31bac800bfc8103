"""Pictures in memory as a video that loses nothing, so that they are read as any other clip is."""

from collections.abc import Sequence
from fractions import Fraction
from typing import IO

import av
import numpy as np

from signserve.errors import SignserveError
from signserve.media.frame import Pixels


def write_raw_video(pictures: Sequence[Pixels], fps: float, file: IO[bytes]) -> None:
    """They are all of one shape."""
    shape = pictures[0].shape
    if len(shape) != 3 or shape[2] != 3 or not all(shape):
        message = f"Pictures are uint8 RGB, as (frames, height, width, 3). These are {(len(pictures), *shape)}."
        raise SignserveError("unsupported_layout", message)
    with av.open(file, "w", format="avi") as output:
        stream = output.add_stream("rawvideo", rate=Fraction(fps).limit_denominator(1001))
        stream.height, stream.width = shape[:2]
        stream.pix_fmt = "bgr24"
        for picture in pictures:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))
