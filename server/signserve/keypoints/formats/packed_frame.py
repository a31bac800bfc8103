"""One person's frame as the stream's binary message, which is a third of the size of JSON and needs no parsing."""

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.formats.json_frame import checked_size, parse_message
from signserve.keypoints.formats.recorded import tidy
from signserve.keypoints.track import POINTS, Keypoints, no_points
from signserve.protocol import KeypointsMessage, PackedKeypointsMessage


def unpack(message: PackedKeypointsMessage, t_ms: float) -> Keypoints:
    values = np.frombuffer(message.content, "<f4").reshape(POINTS, -1)
    if values.shape[1] < 4:
        values = np.column_stack([values, no_points()[:, values.shape[1] :]])
    return Keypoints(t_ms, tidy(values), *checked_size(message.width, message.height))


def packed_if_possible(message: KeypointsMessage) -> KeypointsMessage | PackedKeypointsMessage:
    """A frame with several people, or a numbered one, stays JSON. So does a bad one, for the server to explain."""
    try:
        frame, *others = parse_message({**message.fields, "t_ms": message.t_ms})
    except SignserveError:
        return message
    if others or frame.person:
        return message
    return PackedKeypointsMessage(frame.t_ms, frame.width, frame.height, frame.points.astype("<f4").tobytes())
