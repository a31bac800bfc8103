"""What hands do that is no sign: talking and idling, rising and falling, and moving from one sign to the next."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.random import Generator

from signserve.keypoints.sign import NoSignError, Sign, SignTable, find_sign
from signserve.keypoints.skeleton import BODY, HANDS, WRISTS, mirror
from signserve.keypoints.track import Floats, Track
from signserve_training.augment.beginners import at_a_webcam
from signserve_training.augment.haste import from_few_frames
from signserve_training.augment.signer import add_transitions, lose_hands
from signserve_training.augment.variation import scatter, vary_signer
from signserve_training.data.lazy_signs import LazySigns
from signserve_training.recipe import Augmentation

KINDS = ("gesture", "rise or fall", "transition")  # each is a class in training
_SHARES = (0.6, 0.2, 0.2)
_WINDOWS_MS = (450, 800, 1400, 2400)
_STRIDE_MS = 200
_MIN_GESTURE_MS = 250
_VARIATION = 1.4  # times a sign's, since a few minutes of gestures must stand for all


def gesture_windows(tracks: Sequence[Track]) -> list[Sign]:
    """Every stretch with a raised hand that a stream might take for a sign."""
    windows = []
    for track in tracks:
        for length_ms in _WINDOWS_MS:
            for start_ms in np.arange(track.t_ms[0], track.t_ms[-1] - length_ms + _STRIDE_MS, _STRIDE_MS):
                with suppress(NoSignError):
                    windows.append(find_sign(track.between(start_ms, start_ms + length_ms)))
    return [window for window in windows if window.end_ms - window.start_ms >= _MIN_GESTURE_MS]


class NonSignSampler:
    """Gestures come from recordings, if there are any. The other kinds are made from the training signs."""

    def __init__(self, signs: LazySigns, gestures: Sequence[Sign], frames: int, options: Augmentation) -> None:
        self._signs = signs
        self._gestures = SignTable(gestures) if gestures else None
        self._frames = frames
        self._options = options

    def __call__(self, count: int, rng: Generator) -> tuple[Floats, list[int]]:
        """(count, frames, 52, 2), and each one's place in `KINDS`."""
        shares = np.array(_SHARES) * (self._gestures is not None, 1, 1)
        counts = rng.multinomial(count, shares / shares.sum())
        makers = (self._gesture, self._rise_or_fall, self._transition)
        skeletons = np.concatenate([make(n, rng) for make, n in zip(makers, counts, strict=True) if n])
        points = skeletons.view(np.complex64)[..., 0]
        near = rng.random(count) < 0.5
        points[near] = at_a_webcam(points[near], rng)
        lose_hands(points, rng)
        vary_signer(skeletons, _VARIATION * self._options.strength, rng)
        sparse = rng.random(count) < self._options.few_frames  # or a low frame rate would pass for signing
        points[sparse] = from_few_frames(points[sparse], rng)
        return skeletons, np.repeat(np.arange(len(KINDS)), counts).tolist()

    def _between(self, start: Floats, end: Floats) -> Floats:
        moments: Floats = start[:, None] + (end - start)[:, None] * np.linspace(0, 1, self._frames)
        return moments

    def _gesture(self, count: int, rng: Generator) -> Floats:
        """Forward or backward. Some take one hand from another gesture, or from none, and some are made elsewhere."""

        def draw() -> Floats:
            assert self._gestures
            ends = rng.permuted(np.stack([rng.uniform(0, 0.3, count), rng.uniform(0.7, 1, count)]), axis=0)
            skeletons = self._gestures.sample(rng.integers(len(self._gestures), size=count), self._between(*ends))
            return np.where(rng.random((count, 1, 1, 1)) < 0.5, mirror(skeletons), skeletons)

        skeletons = np.ascontiguousarray(draw())
        others = draw()
        others[rng.random(count) < 0.5] = np.nan
        swapped = (rng.random(count) < 0.4) & (np.isfinite(skeletons[:, :, HANDS[1].start, 0]).mean(1) > 0.5)
        for part in (HANDS[0], WRISTS.start):
            skeletons[swapped, :, part] = others[swapped, :, part]
        points = skeletons.view(np.complex64)[..., 0]
        shift = scatter(rng, 0.12, count, 1, 1)
        points[..., : BODY.start] += shift
        points[..., WRISTS] += shift
        return skeletons

    def _rise_or_fall(self, count: int, rng: Generator) -> Floats:
        """The way up to a sign's first pose, or down from its last."""
        progress = self._between(rng.uniform(-0.1, 0.02, count), rng.uniform(0.08, 0.18, count))
        progress = np.where(rng.random((count, 1)) < 0.6, 1 - progress[:, ::-1], progress)
        skeletons = self._signs.sample(rng.integers(len(self._signs), size=count), progress)
        add_transitions(skeletons.view(np.complex64)[..., 0], progress, rng)
        return skeletons

    def _transition(self, count: int, rng: Generator) -> Floats:
        """The last part of one sign, the move to another, and the first part of that."""
        time = np.linspace(0, 1, self._frames)
        leaves, arrives = rng.uniform(0, 0.35, count)[:, None], rng.uniform(0.65, 1, count)[:, None]
        ends, starts = rng.uniform(0.65, 0.85, (count, 1)), rng.uniform(0.15, 0.35, (count, 1))
        first, second = (
            self._signs.sample(rng.integers(len(self._signs), size=count), progress)
            for progress in (ends - 0.6 * np.maximum(leaves - time, 0), starts + 0.6 * np.maximum(time - arrives, 0))
        )
        blend = np.clip((time - leaves) / (arrives - leaves), 0, 1).astype(np.float32)[..., None, None]
        blend = blend * blend * (3 - 2 * blend)
        both = first + (second - first) * blend
        return np.ascontiguousarray(np.where(np.isnan(both), np.where(blend < 0.5, first, second), both))
