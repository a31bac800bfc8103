"""A made-up signer, whose shapes are blends of two real people's, with habits and proportions of their own."""

import numpy as np
from numpy.random import Generator

from signserve.keypoints.track import Floats
from signserve_training.data.hands.corpus import Hands
from signserve_training.data.hands.kinematics import (
    ABDUCTIONS,
    FINGER_OF,
    FLEXIONS,
    IN_PLANE,
    LENGTHS,
    SIZE,
    blend,
    turned,
)

# Standard deviations. Angles are in radians.
_FINGER_LENGTH = 0.06
_BONE_LENGTH = 0.05
_FLEXION = 0.1  # of each joint
_SPREAD = 0.03  # small, since U, V and R differ by little more
_THUMB = 0.05  # small, since A, M, N, S and T differ by little more
_WRIST = np.array([0.16, 0.2, 0.1])  # pitch, yaw and roll
_BLENDED = 0.6  # the share of signers who are a blend
_ODD = 0.3  # the share of shapes
_MAX_ODD_SHARE = 0.5  # that a finger takes of another character's
_MAX_ODD_STRENGTH = 2.5
_THUMB_BONES = np.arange(20) < 4
_FINGER_JOINTS = ~IN_PLANE


def _real_shape(hands: Hands, character: str, person: float, row: float) -> Floats:
    """`person` and `row` are from 0 to 1. People count alike, however many rows each has."""
    people = hands.by_person[character]
    poses = people[int(person * len(people))]
    pose: Floats = poses[int(row * len(poses))]
    return pose


def vary(poses: Floats, strength: float, rng: Generator) -> Floats:
    """(hands, SIZE), each with its joints and its wrist bent a little."""
    count = len(poses)
    change = np.zeros((count, SIZE), np.float32)
    joints = rng.normal(0, _FLEXION * _FINGER_JOINTS + _THUMB * _THUMB_BONES, (count, 20))
    change[:, FLEXIONS] = joints.reshape(count, 5, 4).cumsum(-1).reshape(count, 20)
    change[:, ABDUCTIONS] = rng.normal(0, _SPREAD + _THUMB * _THUMB_BONES, (count, 20))
    return turned(poses + strength * change, rng.normal(0, strength * _WRIST, (count, 3)))


def proportions(count: int, strength: float, rng: Generator) -> Floats:
    """(count, SIZE) of factors on poses."""
    factors = np.ones((count, SIZE), np.float32)
    fingers = rng.normal(0, _FINGER_LENGTH, (count, 1)) * (np.arange(20) % 4 > 0)
    factors[:, LENGTHS] = np.exp(strength * (fingers + rng.normal(0, _BONE_LENGTH, (count, 20))))
    return factors


class Signer:
    def __init__(self, hands: Hands, strength: float, rng: Generator) -> None:
        self.characters = hands.poses.keys()
        self._hands = hands
        self._rng = rng
        self._strength = strength
        self._people = rng.random(2)
        self._blend = rng.uniform(0, 0.5) * (rng.random() < _BLENDED)
        self._proportions = proportions(1, strength, rng)[0]

    def shapes(self, characters: str) -> Floats:
        """(characters, SIZE), each made anew."""
        first, second = (np.stack([self._real(each, person) for each in characters]) for person in self._people)
        shapes = vary(blend(first, second, self._blend) * self._proportions, self._strength, self._rng)
        for odd in np.flatnonzero(self._rng.random(len(shapes)) < _ODD):
            shapes[odd] = self._odd(shapes[odd])
        return shapes

    def shape(self, character: str) -> Floats:
        shape: Floats = self.shapes(character)[0]
        return shape

    def any_shape(self) -> Floats:
        known = list(self._hands.poses)
        return self.shape(known[self._rng.integers(len(known))])

    def flicker(self, character: str) -> Floats:
        """How two of a real person's frames of this character differ, which is mostly the tracker's doing."""
        first, second = (self._real(character, self._people[0])[None] for _ in range(2))
        change: Floats = (blend(first, second, 1) - first)[0]
        return change

    def as_own(self, poses: Floats) -> Floats:
        """Someone's recorded poses, with this signer's proportions and one change to them all."""
        result: Floats = poses * self._proportions
        return turned(result, np.tile(self._rng.normal(0, self._strength * _WRIST, 3), (len(poses), 1)))

    def _odd(self, shape: Floats) -> Floats:
        """Made badly or tracked badly. Without these, an unfamiliar shape is taken for a move between two letters."""
        rng, known = self._rng, list(self._hands.poses)
        other = self._real(known[rng.integers(len(known))], self._people[0])
        mixed = shape + (other - shape) * self._strength * rng.uniform(0, _MAX_ODD_SHARE, 6)[FINGER_OF]
        result: Floats = vary(mixed[None], self._strength * rng.uniform(0, _MAX_ODD_STRENGTH), rng)[0]
        return result

    def _real(self, character: str, person: float) -> Floats:
        return _real_shape(self._hands, character, person, self._rng.random())


def still_shapes(hands: Hands, characters: list[str], strength: float, rng: Generator) -> Floats:
    """(characters, SIZE), each by a signer of its own."""
    count = len(characters)
    drawn = [
        [_real_shape(hands, character, person, row) for person, row in draws]
        for character, draws in zip(characters, rng.random((count, 2, 2)).tolist(), strict=True)
    ]
    first, second = np.array(drawn).swapaxes(0, 1)
    share = rng.uniform(0, 0.5, (count, 1)) * (rng.random((count, 1)) < _BLENDED)
    return vary(blend(first, second, share) * proportions(count, strength, rng), strength, rng)
