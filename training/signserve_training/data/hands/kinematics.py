"""A right hand as joint angles, in which a blend of two shapes is a shape that a hand can make.

A pose is a vector: the 20 bones' lengths, their flexions, their abductions, and the palm's two axes. Bones are in
MediaPipe's order, four to a finger, and angles are against the palm. y points down, and z away from the camera.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from signserve.keypoints.landmarks import HAND_PARENTS, INDEX_MCP, LITTLE_MCP, PALM, THUMB_MCP, WRIST
from signserve.keypoints.track import Floats

LENGTHS, FLEXIONS, ABDUCTIONS, AXES = slice(0, 20), slice(20, 40), slice(40, 60), slice(60, 66)
SIZE = AXES.stop
FINGER_OF = np.concatenate([np.tile(np.arange(20) // 4, 3), np.full(6, 5)])  # of each value; 5 is the wrist
# The thumb and the palm's bones swing in the palm's plane. The fingers' curl out of it.
IN_PLANE = (np.arange(20) < 4) | (np.arange(20) % 4 == 0)
_IS_ANGLE = np.arange(SIZE) >= FLEXIONS.start
_MAX_BLENDED_FLEXION = 2.2
_MAX_BLENDED_TURN = 1.2
_MAX_EXTENSION = 2.0  # radians. A joint that seems to bend back farther has curled forward, seen with a poor z.


def _unit(vectors: Floats) -> Floats:
    result: Floats = vectors / (np.sqrt((vectors**2).sum(-1, keepdims=True)) + 1e-6)
    return result


def _frame(along: Floats, across: Floats) -> Floats:
    """(..., 3, 3), whose rows point along the palm, across it to the thumb, and out of its face."""
    along = _unit(along)
    across = _unit(across - along * (across * along).sum(-1, keepdims=True))
    return np.stack([along, across, np.cross(across, along)], -2)


def _palm_frame(points: Floats) -> Floats:
    return _frame(points[:, PALM[1:]].mean(1) - points[:, WRIST], points[:, INDEX_MCP] - points[:, LITTLE_MCP])


def looks_left_handed(points: Floats) -> NDArray[np.bool_]:
    """Of (hands, 21, 2 or 3). In nearly every letter, a right hand's thumb and index are on the picture's right."""
    result: NDArray[np.bool_] = points[:, [THUMB_MCP, INDEX_MCP, INDEX_MCP + 1], 0].mean(1) < points[:, LITTLE_MCP, 0]
    return result


def blend(first: Floats, second: Floats, share: Floats | float) -> Floats:
    """Two ways to make one shape. Where they differ too much for a blend to be that shape, it is the first."""
    apart = np.abs(second - first)
    alike = (apart[:, FLEXIONS].max(1) < _MAX_BLENDED_FLEXION) & (apart[:, AXES].max(1) < _MAX_BLENDED_TURN)
    result: Floats = first + share * alike[:, None] * (second - first)
    return result


def to_poses(points: Floats) -> Floats:
    """(hands, 21, 3) as (hands, SIZE). `to_points` gives them back, with the wrist at the origin."""
    frame = _palm_frame(points)
    bones = (points[:, 1:] - points[:, HAND_PARENTS]) @ frame.swapaxes(1, 2)
    along, across, out = np.moveaxis(_unit(bones), -1, 0)
    flexions = np.arctan2(np.where(IN_PLANE, across, out), along).reshape(-1, 5, 4)
    joints = (np.diff(flexions[:, 1:, 1:], prepend=0) + _MAX_EXTENSION) % (2 * np.pi) - _MAX_EXTENSION
    flexions[:, 1:, 1:] = joints.cumsum(-1)
    abductions = np.arcsin(np.where(IN_PLANE, out, across))
    parts = [np.linalg.norm(bones, axis=-1), flexions.reshape(-1, 20), abductions, frame[:, :2].reshape(-1, 6)]
    return np.concatenate(parts, 1).astype(np.float32)


def to_points(poses: Floats) -> Floats:
    flat = np.cos(poses[:, ABDUCTIONS])
    bent, aside = flat * np.sin(poses[:, FLEXIONS]), np.sin(poses[:, ABDUCTIONS])
    local = [flat * np.cos(poses[:, FLEXIONS]), np.where(IN_PLANE, bent, aside), np.where(IN_PLANE, aside, bent)]
    bones = (np.stack(local, -1) * poses[:, LENGTHS, None]) @ _frame(*np.split(poses[:, AXES], 2, 1))
    joints = bones.reshape(-1, 5, 4, 3).cumsum(2).reshape(-1, 20, 3)
    return np.concatenate([np.zeros_like(joints[:, :1]), joints], 1)


def rotations(angles: Floats) -> Floats:
    """(..., 3) of pitch, yaw and roll, as matrices to multiply rows of points by."""
    (ca, cb, cc), (sa, sb, sc) = np.moveaxis(np.cos(angles), -1, 0), np.moveaxis(np.sin(angles), -1, 0)
    rows = [
        [cb * cc, cb * sc, -sb],
        [sa * sb * cc - ca * sc, sa * sb * sc + ca * cc, sa * cb],
        [ca * sb * cc + sa * sc, ca * sb * sc - sa * cc, ca * cb],
    ]
    return np.moveaxis(np.array(rows, np.float32), (0, 1), (-2, -1))


def twisted(pose: Floats, angle: float) -> Floats:
    """(SIZE,), with the forearm turned by so many radians."""
    along, across, out = _frame(*np.split(pose[AXES], 2))
    result = pose.copy()
    result[AXES] = np.concatenate([along, np.cos(angle) * across + np.sin(angle) * out])
    return result


def bent(pose: Floats, fingers: Sequence[int], angles: Sequence[float]) -> Floats:
    """(SIZE,), with these fingers' three joints bent further, from the knuckle outward. The thumb is finger 0."""
    result = pose.copy()
    for finger in fingers:
        result[FLEXIONS][4 * finger + 1 : 4 * finger + 4] += np.cumsum(angles) * (1 if finger else -1)
    return result


def with_fingers(pose: Floats, lender: Floats, fingers: Sequence[int]) -> Floats:
    """(SIZE,), with these fingers bent as they are in another pose."""
    return np.where(_IS_ANGLE & np.isin(FINGER_OF, fingers), lender, pose)


def turned(poses: Floats, angles: Floats) -> Floats:
    """(..., SIZE), turned at the wrist by (..., 3) of pitch, yaw and roll."""
    result = poses.copy()
    axes = poses[..., AXES].reshape(*poses.shape[:-1], 2, 3) @ rotations(angles)
    result[..., AXES] = axes.reshape(*poses.shape[:-1], 6)
    return result
