"""Other signers, cameras and trackers: random changes to (signs, frames, 52, 2) skeletons, for either model."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signserve.keypoints.skeleton import ELBOWS, EYES, HANDS, KNUCKLE, MOUTH, WRISTS
from signserve.keypoints.track import Floats

_BEYOND_THE_KNUCKLE = np.array([0, 1, 1, 1], np.float32)


def vary_signer(skeletons: Floats, strength: float, rng: Generator) -> None:
    """Changes the hands, the body and the camera, in place."""
    points = skeletons.view(np.complex64)[..., 0]
    _reshape_hands(points, strength, rng)
    _reshape_body(points, strength, rng)
    _move_camera(skeletons, strength, rng)


def scatter(rng: Generator, deviation: float, *shape: int) -> NDArray[np.complex64]:
    """Gaussian offsets, as x + iy."""
    return (deviation * rng.standard_normal((*shape, 2), np.float32)).view(np.complex64)[..., 0]


def _reshape_hands(points: NDArray[np.complex64], strength: float, rng: Generator) -> None:
    """Hands of other proportions, held at other angles, with a tracker's jitter."""
    count, frames = points.shape[:2]
    ramp = np.linspace(-1, 1, frames, dtype=np.float32)[:, None]
    for hand in HANDS:
        wrist = points[..., hand.start, None]
        bones = np.diff(
            points[..., hand][..., 1:].reshape(count, frames, 5, 4), prepend=np.repeat(wrist, 5, -1)[..., None]
        )
        # A complex factor near 1 both stretches and turns: each finger, then each bone, then the whole hand.
        change = scatter(rng, 0.05 * strength, count, 1, 5, 1) + scatter(rng, 0.07 * strength, count, 1, 5, 4)
        change[..., 0] *= 0.4
        # Now and then a tracker misreads a whole finger, for a frame.
        slips = scatter(rng, 0.4, count, frames, 5, 1) * (
            rng.random((count, frames, 5, 1)) < rng.uniform(-0.1, 0.2, (count, 1, 1, 1))
        )
        change = change + slips * _BEYOND_THE_KNUCKLE
        shape = np.cumsum(bones * (1 + change), -1).reshape(count, frames, 20)
        shape = np.concatenate([np.zeros_like(wrist), shape], -1)
        shape -= shape[..., KNUCKLE, None]
        turn = rng.standard_normal((2, count, 1, 1), np.float32) * strength
        shape = (
            shape
            * (1 + scatter(rng, 0.07 * strength, count, 1, 1))
            * np.exp(1j * (0.13 * turn[0] + 0.07 * turn[1] * ramp))
        )
        # Adding some of the conjugate squashes along a random line, as a turn out of the picture's plane does.
        shape += shape.conj() * scatter(rng, 0.08 * strength, count, 1, 1)
        jitter = scatter(rng, 0.011, count, frames, 21) * rng.random((count, 1, 1), np.float32)
        points[..., hand] = points[..., hand.start + KNUCKLE, None] + shape + jitter


def _reshape_body(points: NDArray[np.complex64], strength: float, rng: Generator) -> None:
    """Larger or smaller movements, a little elsewhere, by a body of other proportions."""
    count, frames = points.shape[:2]
    gain = np.exp(scatter(rng, 0.15 * strength, count, 1, 1))
    together = scatter(rng, 0.04 * strength, count, 1, 1)
    for side, hand in enumerate(HANDS):
        place = points[..., hand.start + KNUCKLE, None]
        seen = np.isfinite(place)
        known = np.where(seen, place, 0)
        away = (known - known.sum(1, keepdims=True) / np.maximum(seen.sum(1, keepdims=True), 1)) * seen
        shift = (away * (gain - 1) + together + scatter(rng, 0.025 * strength, count, 1, 1)).astype(np.complex64)
        points[..., hand] += shift
        points[..., WRISTS.start + side, None] += shift + scatter(rng, 0.02, count, frames, 1)
    points[..., ELBOWS] += scatter(rng, 0.08, count, 1, 2)
    points[..., EYES.start : MOUTH.stop] += scatter(rng, 0.025, count, 1, 1) + scatter(rng, 0.006, count, frames, 1)


def _move_camera(skeletons: Floats, strength: float, rng: Generator) -> None:
    count = len(skeletons)
    points = skeletons.view(np.complex64)[..., 0]
    points *= 1 + scatter(rng, 0.08 * strength, count, 1, 1)
    points += points.conj() * scatter(rng, 0.05 * strength, count, 1, 1) + scatter(rng, 0.04 * strength, count, 1, 1)
