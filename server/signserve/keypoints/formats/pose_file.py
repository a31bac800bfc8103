"""`.pose` files of the sign-language-processing projects, in MediaPipe's, OpenPose's or COCO-WholeBody's layout."""

import io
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
from signserve.keypoints.track import PARTS, POINTS, Floats, Track

_VERSIONS = [struct.pack("<f", version) for version in (0.0, 0.1, 0.2)]
_SIDED = ["SHOULDER", "ELBOW", "WRIST", "PINKY", "INDEX", "THUMB", "HIP", "KNEE", "ANKLE", "HEEL", "FOOT_INDEX"]
_MEDIAPIPE_POSE = [
    "NOSE",
    *(f"{side}_EYE{part}" for side in ("LEFT", "RIGHT") for part in ("_INNER", "", "_OUTER")),
    *("LEFT_EAR", "RIGHT_EAR", "MOUTH_LEFT", "MOUTH_RIGHT"),
    *(f"{side}_{joint}" for joint in _SIDED for side in ("LEFT", "RIGHT")),
]
_MEDIAPIPE_HAND = [
    *("WRIST", "THUMB_CMC", "THUMB_MCP", "THUMB_IP", "THUMB_TIP"),
    *(
        f"{finger}_{joint}"
        for finger in ("INDEX_FINGER", "MIDDLE_FINGER", "RING_FINGER", "PINKY")
        for joint in ("MCP", "PIP", "DIP", "TIP")
    ),
]
_BODY_LIMBS = [
    *map(tuple, (landmarks.EYES, landmarks.MOUTH, landmarks.SHOULDERS)),
    *zip(landmarks.SHOULDERS, landmarks.ELBOWS, strict=True),
    *zip(landmarks.ELBOWS, landmarks.WRISTS, strict=True),
]
_JOINTS = {"Eye": (2, 5), "Ear": (7, 8), "Shoulder": (11, 12), "Elbow": (13, 14), "Wrist": (15, 16)}
_OPENPOSE = {"Nose": 0} | {side + joint: pair[n] for joint, pair in _JOINTS.items() for n, side in enumerate("LR")}
_COCO = {"nose": 0} | {
    f"{side}_{joint.lower()}": pair[n] for joint, pair in _JOINTS.items() for n, side in enumerate(("left", "right"))
}
# For each component, the pose point that each of its named points fills. A face fills only what a body left out.
_TO_POSE = {
    "FACE_LANDMARKS": {"386": 2, "159": 5, "291": 9, "61": 10},
    "POSE_LANDMARKS": {name: n for n, name in enumerate(_MEDIAPIPE_POSE)},
    "pose_keypoints_2d": _OPENPOSE,
    "BODY_135": _OPENPOSE | {"OMouth6": 9, "OMouth0": 10},
    **dict.fromkeys(("BODY", "BODY_133", "BODY_136"), _COCO),
}
_HANDS = {
    name: f"{side}_hand"
    for side in ("left", "right")
    for name in (
        f"hand_{side}_keypoints_2d",
        *(f"{side.upper()}_HAND{end}" for end in ("_LANDMARKS", "", "_133", "_136")),
    )
}
_MAX_FRACTION = 2  # most points of a file in pixels are farther from the corner


def looks_like_pose(start: bytes) -> bool:
    """A known version, and where the first component's name belongs, a name."""
    return start[:4] in _VERSIONS and start[13:14] == b"\0" and start[14:16].isalpha()


def read_pose(content: bytes, into: RecordedKeypoints) -> Stepwise[None]:
    library = _library()
    try:
        pose = library.Pose.read(content)
    except Exception as error:  # the library has no exceptions of its own
        raise invalid("The .pose file is cut off or damaged. Save it again.") from error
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
    unit = _unit(data[..., :2], confidences, sources, places, (size.width, size.height))
    for number, (people, confidence) in enumerate(zip(data, confidences, strict=True)):
        yield None
        xy = people[:, sources, :2]
        seen = (confidence[:, sources, None] > 0) & (np.abs(xy) < 1e6)
        points = np.full((len(people), POINTS, 4), np.nan, np.float32)
        points[:, places, :2] = np.where(seen, xy, np.nan) / unit
        into.add(number * 1000 / fps, points)


def _unit(xy: Floats, confidences: Floats, sources: list[int], places: list[int], size: tuple[int, int]) -> Floats:
    """What the picture's width and height are in the file's coordinates, which are pixels or fractions."""
    shoulders = [source for source, place in zip(sources, places, strict=True) if place in landmarks.SHOULDERS]
    both = xy[:, :, shoulders][(confidences[:, :, shoulders] > 0).all(-1)]
    both = both[(np.abs(both) < 1e6).all((1, 2))]
    if not len(both):
        return np.array(size)
    if np.median(np.abs(both.mean(1)).max(1)) < np.median(np.ptp(both[..., 0], axis=1)) / 4:
        raise invalid("The .pose file was normalised, so its shoulders are at the origin. Send it as it was tracked.")
    return np.ones(2) if np.median(np.abs(both)) < _MAX_FRACTION else np.array(size)


def _layout(components: list[Any]) -> tuple[list[int], list[int]]:
    """Which of the file's points are used, and which of ours each is."""
    sources: dict[int, int] = {}
    first = 0
    for component in components:
        if component.name in _HANDS and len(component.points) == 21:
            sources |= {PARTS[_HANDS[component.name]].start + n: first + n for n in range(21)}
        for offset, name in enumerate(component.points):
            if name in ("LThumb1CMC", "RThumb1CMC") and (wrist := f"{name[0]}Wrist") in component.points:
                hand = PARTS["left_hand" if name[0] == "L" else "right_hand"].start  # BODY_135's shares the arm's wrist
                sources[hand] = first + component.points.index(wrist)
                sources |= {hand + 1 + n: first + offset + n for n in range(20)}
            place = _TO_POSE.get(component.name, {}).get(name)
            if place is not None and (component.name != "FACE_LANDMARKS" or place not in sources):
                sources[place] = first + offset
        first += len(component.points)
    if landmarks.SHOULDERS[0] not in sources or max(sources) < PARTS["pose"].stop:
        needed = "the hands and body of MediaPipe, OpenPose or COCO-WholeBody"
        layout = ", ".join(component.name for component in components)
        message = f"The .pose layout ({layout:.200}) cannot be used: it needs {needed}."
        raise SignserveError("unsupported_layout", message)
    return list(sources.values()), list(sources)


def write_pose(track: Track) -> bytes:
    """In MediaPipe's layout. The format has one frame rate, from time 0, so each of its frames is the nearest one."""
    library = _library()
    interval_ms = _usual_interval(track.t_ms)
    ticks = np.arange(max(round(track.t_ms[-1] / interval_ms), 0) + 1) * interval_ms
    nearest = np.rint(np.interp(ticks, track.t_ms, np.arange(len(track.t_ms)))).astype(int)
    points = track.points[nearest, None]
    seen = np.isfinite(points[..., 0]) & (np.abs(track.t_ms[nearest] - ticks) < 2 * interval_ms)[:, None, None]
    confidences = seen * np.clip(np.nan_to_num(points[..., 3], nan=1), 0.01, 1)
    data = np.nan_to_num(points[..., :3]) * (track.width, track.height, 1) * seen[..., None]
    hand_limbs = [(parent, point) for point, parent in enumerate(landmarks.HAND_PARENTS, 1)]
    components = [
        library.pose_header.PoseHeaderComponent(name, names, limbs, [colour], "XYZC")
        for name, names, limbs, colour in (
            ("POSE_LANDMARKS", _MEDIAPIPE_POSE, _BODY_LIMBS, (255, 0, 0)),
            ("LEFT_HAND_LANDMARKS", _MEDIAPIPE_HAND, hand_limbs, (230, 150, 0)),
            ("RIGHT_HAND_LANDMARKS", _MEDIAPIPE_HAND, hand_limbs, (0, 150, 140)),
        )
    ]
    size = library.pose_header.PoseHeaderDimensions(track.width, track.height, 0)
    body = library.numpy.NumPyPoseBody(1000 / interval_ms, data, confidences)
    library.Pose(library.pose_header.PoseHeader(0.2, size, components), body).write(file := io.BytesIO())
    return file.getvalue()


def _usual_interval(t_ms: Floats) -> float:
    """The mean of those that are no gap: frames that were thinned from a faster video alternate between two."""
    intervals = np.diff(t_ms)
    return float(intervals[intervals <= 3 * np.median(intervals)].mean()) if len(intervals) else 40


def _library() -> Any:
    try:
        import pose_format.numpy
    except ImportError as error:
        message = ".pose files need the `formats` extra: in a clone, `pip install '.[formats]'`."
        raise SignserveError("missing_extra", message, 415) from error
    return pose_format
