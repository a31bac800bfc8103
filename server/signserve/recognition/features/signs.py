"""From sampled signs to a model's input. Training and serving both come through here."""

from dataclasses import dataclass

import numpy as np

from signserve.bundles.manifest import FeatureSettings
from signserve.keypoints.sign import SignTable
from signserve.keypoints.skeleton import KNUCKLES, REST_LINE, hands_of, length, mirror
from signserve.keypoints.track import Floats
from signserve.recognition.features.geometry import geometry

STREAMS = ("left_hand", "right_hand", "body")
_MIN_VIEW_WEIGHT = 0.04


def features(skeletons: Floats, pictures: Floats, settings: FeatureSettings) -> list[Floats]:
    """(signs, frames, 52, 2) as one (signs, frames, values) array for each of `STREAMS`."""
    if settings.rectify:
        from signserve.papers.rectification import rectified

        skeletons = rectified(skeletons, settings.rectify, settings.rectify_alpha)
    if settings.kind == "coordinates":
        from signserve.papers.coordinates import coordinates

        return coordinates(skeletons, pictures, normalise=settings.normalise)
    with np.errstate(invalid="ignore", over="ignore"):
        return geometry(skeletons)


def right_handedness(skeletons: Floats) -> Floats:
    """For each sign, how likely its right hand is the leading one: the one more often up, higher and busier."""
    joints = hands_of(skeletons)[..., ::4, :]
    # `fmax` makes a missing hand's NaN a 0.
    lift = np.fmax(np.maximum(REST_LINE - skeletons[..., KNUCKLES, 1], 0) + 0.3, 0).mean(1)
    travel = np.fmax(length(joints[:, 1:] - joints[:, :-1]).mean(-1), 0).sum(1)
    dominance = sum((part[:, 1] - part[:, 0]) / (part.sum(1) + 1e-3) for part in (lift, travel))
    probability: Floats = 1 / (1 + np.exp(-7 * dominance))
    return probability


@dataclass(frozen=True)
class Views:
    """Model input for some signs. `weights` is (signs, views): how each sign's answer mixes its views."""

    streams: list[Floats]
    weights: Floats


def likelier_views(table: SignTable, settings: FeatureSettings) -> tuple[list[Floats], list[bool]]:
    """One view of each sign, to search with, and whether `views` would give it a second."""
    skeletons = table.evenly(settings.frames)
    right = right_handedness(skeletons) if settings.either_hand else np.ones(len(table))
    if (by_left := right < 0.5).any():
        skeletons[by_left] = mirror(skeletons[by_left])
    return features(skeletons, table.pictures, settings), (np.minimum(right, 1 - right) >= _MIN_VIEW_WEIGHT).tolist()


def views(table: SignTable, settings: FeatureSettings) -> Views:
    """Each sign with its leading hand on the right; both ways round where the lead is in doubt.

    So a left-handed signer or a mirrored picture gets the same answer, at little extra cost.
    """
    skeletons = table.evenly(settings.frames)
    if not settings.either_hand:
        return Views(features(skeletons, table.pictures, settings), np.eye(len(table), dtype=np.float32))
    right = right_handedness(skeletons)
    weights = np.concatenate([np.diag(right), np.diag(1 - right)], 1).astype(np.float32)
    kept = weights.max(0) >= _MIN_VIEW_WEIGHT
    both = np.concatenate([skeletons, mirror(skeletons)])[kept]
    streams = features(both, np.concatenate([table.pictures] * 2)[kept], settings)
    return Views(streams, weights[:, kept] / weights[:, kept].sum(1, keepdims=True))
