"""`.pose` files of the sign-language-processing projects, in MediaPipe's or OpenPose's layout."""

import struct
from typing import Any

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints import landmarks
from signserve.keypoints.formats.recorded import (
    MAX_FRAMES,
    MAX_PEOPLE,
    RecordedKeypoints,
    Stepwise,
    invalid,
    too_many_frames,
)
from signserve.keypoints.track import PARTS, POINTS

_VERSIONS = [struct.pack("<f", version) for version in (0.0, 0.1, 0.2)]
_SIDED = ["SHOULDER", "ELBOW", "WRIST", "PINKY", "INDEX", "THUMB", "HIP", "KNEE", "ANKLE", "HEEL", "FOOT_INDEX"]
_MEDIAPIPE_POSE = [
    "NOSE",
    *(f"{side}_EYE{part}" for side in ("LEFT", "RIGHT") for part in ("_INNER", "", "_OUTER")),
    *("LEFT_EAR", "RIGHT_EAR", "MOUTH_LEFT", "MOUTH_RIGHT"),
    *(f"{side}_{joint}" for joint in _SIDED for side in ("LEFT", "RIGHT")),
]
_OPENPOSE_JOINTS = {"Eye": (2, 5), "Ear": (7, 8), "Shoulder": (11, 12), "Elbow": (13, 14), "Wrist": (15, 16)}
# For each component, the pose point that each of its named points fills. A face fills only what a body left out.
_TO_POSE = {
    "FACE_LANDMARKS": {"386": 2, "159": 5, "291": 9, "61": 10},
    "POSE_LANDMARKS": {name: n for n, name in enumerate(_MEDIAPIPE_POSE)},
    "pose_keypoints_2d": {"Nose": 0}
    | {side + joint: n for joint, pair in _OPENPOSE_JOINTS.items() for side, n in zip("LR", pair, strict=True)},
}
_HANDS = {
    "LEFT_HAND_LANDMARKS": "left_hand",
    "RIGHT_HAND_LANDMARKS": "right_hand",
    "hand_left_keypoints_2d": "left_hand",
    "hand_right_keypoints_2d": "right_hand",
}


def looks_like_pose(start: bytes) -> bool:
    """A known version, and where the first component's name belongs, a name."""
    return start[:4] in _VERSIONS and start[13:14] == b"\0" and start[14:16].isalpha()


def read_pose(content: bytes, into: RecordedKeypoints) -> Stepwise[None]:
    pose = _read(content)
    size = pose.header.dimensions
    fps = float(pose.body.fps)
    if not (pose.body.data.size and size.width and size.height and 0 < fps < np.inf):
        raise invalid("The .pose file has no frames, no frame rate or no picture size.")
    if len(pose.body.data) > MAX_FRAMES:
        raise too_many_frames()
    into.width, into.height = size.width, size.height
    sources, places = _layout(pose.header.components)
    data, confidences = np.ma.getdata(pose.body.data)[:, :MAX_PEOPLE], pose.body.confidence[:, :MAX_PEOPLE]
    if data.shape[2] <= max(sources) or data.shape[3] < 2:
        raise invalid("The .pose file has fewer points than its header lists. Save it again.")
    for number, (people, confidence) in enumerate(zip(data, confidences, strict=True)):
        yield None
        xy = people[:, sources, :2]
        seen = (confidence[:, sources, None] > 0) & (np.abs(xy) < 1e6)
        points = np.full((len(people), POINTS, 4), np.nan, np.float32)
        points[:, places, :2] = np.where(seen, xy, np.nan) / (size.width, size.height)
        into.add(number * 1000 / fps, points)


def _layout(components: list[Any]) -> tuple[list[int], list[int]]:
    """Which of the file's points are used, and which of ours each is."""
    sources: dict[int, int] = {}
    first = 0
    for component in components:
        if component.name in _HANDS and len(component.points) == 21:
            sources |= {PARTS[_HANDS[component.name]].start + n: first + n for n in range(21)}
        for offset, name in enumerate(component.points):
            place = _TO_POSE.get(component.name, {}).get(name)
            if place is not None and (component.name != "FACE_LANDMARKS" or place not in sources):
                sources[place] = first + offset
        first += len(component.points)
    if landmarks.SHOULDERS[0] not in sources or max(sources) < PARTS["pose"].stop:
        layout = ", ".join(component.name for component in components)
        message = f"The .pose layout ({layout:.200}) cannot be used: it needs MediaPipe's or OpenPose's hands and body."
        raise SignserveError("unsupported_layout", message)
    return list(sources.values()), list(sources)


def _read(content: bytes) -> Any:
    try:
        from pose_format import Pose
    except ImportError as error:
        message = "Reading .pose files needs the `formats` extra: in a clone, `pip install '.[formats]'`."
        raise SignserveError("missing_extra", message, 415) from error
    try:
        return Pose.read(content)
    except Exception as error:  # the library has no exceptions of its own
        raise invalid("The .pose file is cut off or damaged. Save it again.") from error
