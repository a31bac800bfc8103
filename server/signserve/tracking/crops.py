"""Turned squares in a picture: what each network is shown, and the way back from its answer."""

from dataclasses import dataclass

import cv2
import numpy as np

from signserve.keypoints import landmarks
from signserve.keypoints.track import Floats
from signserve.media.frame import Pixels

_PALM_AND_LOWER_JOINTS = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
_STRAIGHT_UP = np.array([0.0, -1.0])


@dataclass(frozen=True)
class Crop:
    """A square of `side` pixels about `centre`. `up` is the unit vector that points to its top edge."""

    centre: Floats
    side: float
    up: Floats

    def to_source(self, size: int) -> Floats:
        """The (2, 3) matrix from a cut's pixel to the picture's, both counted from pixel centres."""
        step = self.side / size
        x, y = self.centre.tolist()
        up_x, up_y = self.up.tolist()
        a = -up_y * step
        b = up_x * step
        offset = 0.5 - size / 2
        return np.array([[a, -b, x - 0.5 + (a - b) * offset], [b, a, y - 0.5 + (a + b) * offset]])

    def cut(self, pixels: Pixels, size: int, *, repeat_edge: bool = False) -> Pixels:
        border = cv2.BORDER_REPLICATE if repeat_edge else cv2.BORDER_CONSTANT
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(pixels, self.to_source(size), (size, size), flags=flags, borderMode=border)
        return np.asarray(warped, np.uint8)

    def to_picture(self, points: Floats, size: int) -> Floats:
        """(n, 2 or more) in the pixels of a cut of `size`, as picture pixels. A third column, depth, is scaled."""
        step = self.side / size
        result = points.astype(np.float64, order="C")
        xy = result[:, :2].view(np.complex128)  # so that one product turns and scales
        turn = complex(-self.up[1], self.up[0]) * step
        xy *= turn
        xy += complex(*self.centre) - complex(size, size) / 2 * turn
        result[:, 2:3] *= step
        return result


def _direction(vector: Floats) -> Floats:
    reach = np.hypot(*vector)
    return vector / reach if reach > 1e-6 else _STRAIGHT_UP


def upright(centre: Floats, side: float) -> Crop:
    return Crop(centre, side, _STRAIGHT_UP)


def whole_picture(width: int, height: int) -> Crop:
    return upright(np.array([width / 2, height / 2]), max(width, height))


def body_crop(hips: Floats, crown: Floats) -> Crop:
    return Crop(hips, 2.5 * float(np.hypot(*(crown - hips))), _direction(crown - hips))


def crop_around_hand(hand: Floats) -> Crop:
    """Where to look for a hand next, from its (21, 2) points now."""
    knuckles = (hand[landmarks.INDEX_MCP] + hand[landmarks.RING_MCP]) / 4 + hand[landmarks.MIDDLE_MCP] / 2
    up = _direction(knuckles - hand[landmarks.WRIST])
    axes = np.array([[-up[1], up[0]], -up])  # the crop's x and y directions in the picture
    turned = hand[_PALM_AND_LOWER_JOINTS] @ axes.T
    low, high = turned.min(0), turned.max(0)
    return Crop((low + high) / 2 @ axes + 0.1 * (high - low)[1] * up, 2 * float((high - low).max()), up)


def crop_from_arm(wrist: Floats, little: Floats, index: Floats, min_side: float) -> Crop:
    """A rough place for a hand, from the three points that the pose has of it."""
    middle = (2 * index + little) / 3
    reach = 2 * float(np.hypot(*(middle - wrist)))
    up = _direction(middle - wrist)
    return Crop(middle + 0.1 * reach * up, max(2.7 * reach, min_side), up)


def crop_at_wrist(wrist: Floats, little: Floats, index: Floats, side: float) -> Crop:
    """For a hand of a known size, which points the way that the pose has it."""
    up = _direction((2 * index + little) / 3 - wrist)
    return Crop(wrist + side / 3 * up, side, up)


def crop_from_finder(centre: Floats, toward_wrist: Floats) -> Crop:
    side = 2 * float(np.hypot(*(centre - toward_wrist)))
    up = _direction(centre - toward_wrist)
    return Crop(centre + 0.1 * side * up, side, up)


def crop_from_palm(centre: Floats, side: float, toward_fingers: Floats) -> Crop:
    up = _direction(toward_fingers)
    return Crop(centre + 0.5 * side * up, 2.6 * side, up)
