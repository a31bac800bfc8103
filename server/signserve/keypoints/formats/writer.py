"""Writes keypoints in any of the formats that `signserve extract` offers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from signserve.keypoints.formats.json_file import write_json
from signserve.keypoints.formats.npz_file import write_npz
from signserve.keypoints.formats.pose_file import write_pose
from signserve.keypoints.formats.recorded import Stepwise
from signserve.keypoints.track import Keypoints, Track
from signserve.protocol import Notice

KeypointFormat = Literal["json", "pose", "npz"]


def write_keypoints(frames: Sequence[Keypoints], kind: KeypointFormat, warnings: Sequence[Notice]) -> Stepwise[bytes]:
    """Only JSON holds the `warnings`, and whose turn each frame is."""
    track = Track.of(frames)  # which puts them all in the first one's picture
    if kind != "json":
        return write_pose(track) if kind == "pose" else write_npz(track)
    numbered = (replace(each, person=frame.person) for each, frame in zip(track.frames(), frames, strict=True))
    return (yield from write_json(numbered, track.width, track.height, warnings)).encode()
