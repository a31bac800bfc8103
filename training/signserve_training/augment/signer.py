"""Other signers, cameras and trackers: the augmentation of the shipped model."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signserve.keypoints.skeleton import BODY, ELBOWS, HANDS, KNUCKLE, KNUCKLES, REST_LINE, WRISTS, as_points
from signserve.keypoints.track import Floats
from signserve_training.augment.beginners import at_a_webcam, beginner_moments, run_into_neighbours, swap_hand_count
from signserve_training.augment.bodies import borrow_shapes
from signserve_training.augment.haste import from_few_frames, keep_leading_hand, short_moments
from signserve_training.augment.variation import scatter, vary_signer
from signserve_training.data.lazy_signs import LazySigns
from signserve_training.grouping import grouped
from signserve_training.recipe import Augmentation

_PROBES = np.linspace(0, 1, 24)
_RETIMED = 0.7  # of beginners' signs; the rest go from rest to rest, as a dictionary's do
_AT_A_PHONE = 0.5  # of signs whose other hand is busy


class SignerAugmentation:
    """Samples signs, each time as someone else might have made them in front of another camera."""

    def __init__(self, signs: LazySigns, classes: Sequence[int], frames: int, options: Augmentation) -> None:
        self.signs = signs
        self.frames = frames
        self.options = options
        rows_of = grouped(range(len(classes)), classes.__getitem__)
        self._same_sign = [rows_of[own] for own in classes]
        self._top_hand = np.zeros((len(signs), len(_PROBES)), np.float32)
        for rows in np.array_split(np.arange(len(signs)), len(signs) // 512 + 1):
            heights = signs.sample(rows, np.tile(_PROBES, (len(rows), 1)))[..., KNUCKLES, 1]
            self._top_hand[rows] = np.nan_to_num(heights, nan=9).min(-1)

    def __call__(self, rows: NDArray[np.intp], rng: Generator) -> Floats:
        options = self.options

        def some(share: float) -> NDArray[np.bool_]:
            return rng.random(len(rows)) < share

        # A laptop's picture ends at the chest. Signs that it would mostly hide are left uncut.
        edge = np.where(some(options.seated), rng.uniform(0.35, 1.0, len(rows)), np.inf)
        edge[(self._top_hand[rows] < edge[:, None]).mean(1) < 0.55] = np.inf
        progress = self._moments(self._top_hand[rows] < edge[:, None] + np.where(np.isinf(edge), 0, 0.05)[:, None], rng)
        at_home = some(options.beginners)
        retimed = at_home & some(_RETIMED)
        progress[retimed] = beginner_moments(int(retimed.sum()), self.frames, rng)
        short = some(options.short) & ~retimed
        progress[short] = short_moments(int(short.sum()), self.frames, rng)
        skeletons = self.signs.sample(rows, progress)
        if (borrowing := some(options.borrowed_shapes)).any():
            lenders = np.array([rng.choice(self._same_sign[row]) for row in rows[borrowing]])
            skeletons[borrowing] = borrow_shapes(skeletons[borrowing], self.signs.sample(lenders, progress[borrowing]))
        keep_leading_hand(skeletons, one_handed := some(options.one_hand))
        points = skeletons.view(np.complex64)[..., 0]
        add_transitions(points, progress, rng)
        if options.beginners:
            neighbours = self.signs.sample(
                rng.integers(len(self.signs), size=len(rows)), rng.uniform(0.25, 0.75, (len(rows), 2))
            )
            run_into_neighbours(points, as_points(neighbours), rng)
            at_home |= one_handed & some(_AT_A_PHONE)
            points[at_home] = at_a_webcam(swap_hand_count(points[at_home], rng), rng)
        hide_below(points, edge, rng)
        lose_hands(points, rng)
        vary_signer(skeletons, options.strength, rng)
        sparse = some(options.few_frames)
        points[sparse] = from_few_frames(points[sparse], rng)
        return skeletons

    def _moments(self, in_view: NDArray[np.bool_], rng: Generator) -> Floats:
        """Uneven moments over what is in view, cut short or run over at either end."""
        count = len(in_view)
        first, last = _PROBES[in_view.argmax(1)], _PROBES[::-1][in_view[:, ::-1].argmax(1)]
        start = first + (last - first) * rng.uniform(-0.15, 0.2, count)
        end = last - (last - first) * rng.uniform(-0.15, 0.25, count)
        even = (np.arange(self.frames) + rng.uniform(0.2, 0.8, (count, self.frames))) / self.frames
        for waves in (1, 2, 3):
            even = even + np.sin(np.pi * waves * even) * rng.uniform(-0.4, 0.4, (count, 1)) / (np.pi * waves)
        moments: Floats = start[:, None] + (end - start)[:, None] * even
        return moments


def add_transitions(points: NDArray[np.complex64], progress: Floats, rng: Generator) -> None:
    """Before the start and after the end the hands travel: to the lap, or to a rest anywhere in view."""
    count = len(points)
    for beyond in (np.maximum(-progress, 0), np.maximum(progress - 1, 0)):
        way = 1j * rng.uniform(0, 7, (count, 1, 1)) + scatter(rng, 1.5, count, 1, 1)
        shift = (beyond[..., None] * way).astype(np.complex64)
        points[..., : BODY.start] += shift
        points[..., WRISTS] += shift


def hide_below(points: NDArray[np.complex64], edge: Floats, rng: Generator) -> None:
    """Hands below the picture's edge are not found, and the pose only guesses at the arms there."""
    count = len(points)
    for side, hand in enumerate(HANDS):
        height = points[..., hand.start + KNUCKLE].imag
        points[height > np.minimum(edge, REST_LINE + 0.2)[:, None], hand] = np.nan
        wrist = points[..., WRISTS.start + side]
        wrist[wrist.imag > edge[:, None] + 0.1] = np.nan
    points[..., ELBOWS] += scatter(rng, 0.15, count, 1, 2) * np.isfinite(edge)[:, None, None]
    points[rng.random(count) < 0.2, :, ELBOWS] = np.nan


def lose_hands(points: NDArray[np.complex64], rng: Generator) -> None:
    """A tracker loses a hand for a stretch, most of all the one that the other covers."""
    count, frames = points.shape[:2]
    moment = np.arange(frames) / frames
    both = np.isfinite(points[..., KNUCKLES]).all(-1).mean(1, keepdims=True) > 0.5
    for hand in HANDS:
        reach = rng.random((count, 1)) * np.where(both, 0.3, 0.12) * (rng.random((count, 1)) < 0.3)
        points[np.abs(moment - rng.random((count, 1))) < reach, hand] = np.nan
