"""Made-up signs, which stand in for those that a model was not trained on, and where it declines by them.

A model of a few signs puts any other near one of its own. How near depends on how many it has, so no constant would do.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from signserve.bundles.manifest import Manifest, NonSigns
from signserve.keypoints.sign import Sign, SignTable
from signserve.keypoints.skeleton import HANDS, KNUCKLE, WRISTS, as_points, as_skeletons
from signserve.keypoints.track import Floats
from signserve.practice.alignment import right_handed
from signserve.recognition.scorer import Scorer
from signserve_training.augment.variation import scatter, vary_signer
from signserve_training.data.samples import Sample
from signserve_training.export.signs.stream_limits import EVEN_ODDS
from signserve_training.grouping import grouped

_COUNT = 512
_FRAMES = 24
_SHIFT = 0.25  # shoulder widths
_TURN = 0.5  # radians
_VARIATION = 0.5
_FLOORS = [step / 200 for step in range(201)]


def made_up_signs(samples: Sequence[Sample], rng: Generator) -> list[Sign]:
    """Each has one sign's movement, perhaps backward, somewhere else, with another's hand shapes, turned."""
    groups = list(grouped(samples, lambda sample: sample.clip.gloss).values())
    pairs = [rng.choice(len(groups), 2, replace=False) for _ in range(_COUNT)]
    moves, shapes = (
        [right_handed(groups[n][rng.integers(len(groups[n]))].sign) for n in side] for side in zip(*pairs, strict=True)
    )
    points, donors = (as_points(SignTable(signs).evenly(_FRAMES)) for signs in (moves, shapes))
    backward = rng.random(len(points)) < 0.5
    points[backward] = points[backward, ::-1]
    shift = scatter(rng, _SHIFT, len(points), 1, 1)
    turn = np.exp(1j * rng.normal(0, _TURN, (len(points), 1, 1)))
    for side, hand in enumerate(HANDS):
        place = points[..., hand][..., KNUCKLE, None]
        shape = (donors[..., hand] - donors[..., hand][..., KNUCKLE, None]) * turn
        points[..., hand] = np.where(np.isnan(shape), points[..., hand], place + shape) + shift
        points[..., WRISTS.start + side, None] += shift * np.isfinite(place)
    skeletons = as_skeletons(points)
    vary_signer(skeletons, _VARIATION, rng)
    return [replace(sign, skeletons=each) for sign, each in zip(moves, skeletons, strict=True)]


def fit_floor(manifest: Manifest, outputs: tuple[Floats, Floats], share: float) -> Manifest:
    """With the lowest floor for non-signs at which that `share` of made-up signs, by their `outputs`, are declined."""

    def with_floor(floor: float) -> Manifest:
        return manifest.model_copy(update={"non_signs": NonSigns(floor=floor, slope=manifest.non_signs.slope)})

    def declined(floor: float) -> float:
        return float((Scorer(with_floor(floor), manifest.glosses).probs(*outputs).max(1) < EVEN_ODDS).mean())

    return with_floor(_FLOORS[bisect_left(_FLOORS, share, hi=len(_FLOORS) - 1, key=declined)])
