"""New training signs from real parts: hands from one recording, on the body from another."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from signserve.keypoints.landmarks import FINGERTIPS
from signserve.keypoints.sign import STEP_MS, NoSignError, Sign, SignTable, find_sign
from signserve.keypoints.skeleton import (
    BODY,
    ELBOWS,
    HANDS,
    KNUCKLE,
    KNUCKLES,
    LEFT_HAND,
    RIGHT_HAND,
    WRISTS,
    Points,
    as_points,
    as_skeletons,
    in_picture_heights,
    mirror,
)
from signserve.keypoints.track import Floats, Track
from signserve.practice.alignment import right_handed
from signserve.practice.animation import as_track
from signserve.recognition.features.hands import palm_size
from signserve.recognition.features.signs import right_handedness
from signserve_training.augment.variation import scatter
from signserve_training.recipe import Pointing

_STROKE = np.linspace(0.25, 0.75, 8)
_POINT_STEPS = 12
_INDEX_TIP = FINGERTIPS[1]


def _stroke(sign: Sign) -> Points:
    """The middle of a sign, as a right-handed signer makes it."""
    return as_points(SignTable([right_handed(sign)]).sample(np.zeros(1, np.intp), _STROKE[None])[0])


def _seen(hands: Points) -> Points:
    result: Points = hands[np.isfinite(hands).all(1)]
    return result


def _unlikeness(hands: Points, others: Points) -> float:
    """How far the shapes of (frames, 21) `others` are from the nearest in `hands`, in palms."""
    own, wanted = ((each - each[:, [KNUCKLE]]) / palm_size(each)[:, None] for each in (hands, others))
    return float(np.abs(own[:, None] - wanted).mean(-1).min(0).mean())


def _with_wrists(points: Points) -> Floats:
    points[:, WRISTS] = points[:, [hand.start for hand in HANDS]]
    return as_skeletons(points)


def on_a_body(track: Track, hosts: Sequence[Sign]) -> Sign:
    """Hands that were recorded alone, at the size and the place that the likest of `hosts` has for that sign.

    With no body, nothing says whether the picture is mirrored or which hand leads. The likest way round is taken.
    """
    recorded = as_points(in_picture_heights(track.points, track.width / track.height))
    sides = [recorded[:, hand] for hand in HANDS]
    enough = max(max(len(_seen(side)) for side in sides) / 2, 2)
    ways = [
        np.concatenate([flip(other), flip(lead)], 1)
        for (other, lead), flip in product((sides, sides[::-1]), (np.copy, lambda hand: -hand.conj()))
        if len(_seen(lead)) >= enough
    ]
    strokes = [stroke for stroke in map(_stroke, hosts) if len(_seen(stroke[:, RIGHT_HAND]))]
    if not ways or not strokes:
        raise NoSignError("no_hands", "It has no hands, or no clip of its sign has a body to lend.")
    hands, host = min(product(ways, strokes), key=lambda pair: _unlikeness(*(_seen(p[:, RIGHT_HAND]) for p in pair)))
    own, wanted = _seen(hands[:, RIGHT_HAND]), _seen(host[:, RIGHT_HAND])
    scale = np.median(palm_size(wanted)) / np.median(palm_size(own))
    points = np.repeat(host[None, len(host) // 2], len(hands), 0)
    points[:, : BODY.start] = (hands - own[:, KNUCKLE].mean()) * scale + wanted[:, KNUCKLE].mean()
    return find_sign(replace(as_track(_with_wrists(points), 1), t_ms=track.t_ms))


def pointing_sign(lender: Sign, host: Sign, target: Pointing, rng: Generator) -> Sign:
    """`lender`'s index hand comes up to a place of `target` on `host`'s body, stays, and may leave."""
    hands = _seen(_stroke(lender)[:, RIGHT_HAND])
    if not len(hands):
        raise NoSignError("no_hands", "The hand is not seen in the middle of the sign.")
    shapes = hands[np.sort(rng.integers(len(hands)) + rng.integers(-1, 2, _POINT_STEPS)).clip(0, len(hands) - 1)]
    shapes = (shapes - shapes[:, [_INDEX_TIP]]) * np.exp(1j * np.radians(rng.uniform(*target.turn)))
    time = np.linspace(0, 1, _POINT_STEPS)
    arriving, leaving = (np.maximum(1 - each / rng.uniform(0.15, 0.5), 0) ** 2 for each in (time, 1 - time))
    origin, destination = scatter(rng, 0.2, 2) + 0.15j
    place = complex(rng.uniform(*target.x), rng.uniform(*target.y))
    points = np.repeat(_stroke(host)[None, len(_STROKE) // 2], _POINT_STEPS, 0)
    points[:, LEFT_HAND] = np.nan
    points[:, RIGHT_HAND] = shapes + (place + origin * arriving + destination * leaving * rng.integers(2))[:, None]
    points[:, ELBOWS] = 0.65 + 0.85j, -0.8 + 0.75j
    return Sign(_with_wrists(points), host.picture, 0, (_POINT_STEPS - 1) * STEP_MS)


def borrow_shapes(skeletons: Floats, lenders: Floats) -> Floats:
    """Signs that keep their own movement, with the hand shapes that `lenders` have at the same moments."""
    differ = (right_handedness(skeletons) >= 0.5) != (right_handedness(lenders) >= 0.5)
    points, lent = (
        as_points(skeletons).copy(),
        as_points(np.where(differ[:, None, None, None], mirror(lenders), lenders)),
    )
    for hand, knuckle in zip(HANDS, KNUCKLES, strict=True):
        moved = lent[..., hand] + (points - lent)[..., knuckle, None]
        points[..., hand] = np.where(np.isnan(moved), points[..., hand], moved)
    return as_skeletons(points)
