"""Synthesised sequences and still hands, as a speller's inputs and targets."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, CHARACTERS, DIGITS, LETTERS, MOVING_LETTERS, class_bias
from signserve.recognition.features.hands import hand_features
from signserve_training.augment.spelling import camera
from signserve_training.augment.spelling.signer import still_shapes
from signserve_training.augment.spelling.synthesis import PACES, Synthesiser
from signserve_training.data.hands.corpus import Hands
from signserve_training.data.hands.kinematics import to_points
from signserve_training.recipe import SpellerData

IGNORED = -100  # torch's label for a frame that has no say in the loss
_DIGIT_SHARE = 0.15


@dataclass(frozen=True)
class Batch:
    """`features` is (sequences, frames, values), and `bias` rules out each sequence's other alphabet."""

    features: Tensor
    bias: Tensor
    frame_labels: Tensor
    labels: list[list[int]]


def alphabets(hands: Hands) -> list[str]:
    """The letters that there are shapes for, and then the digits. J starts from I's shape."""
    has = set(hands.poses) - {"J"} | ({"J"} if "I" in hands.poses else set())
    found = ("".join(each for each in alphabet if each in has) for alphabet in (LETTERS, DIGITS))
    return [alphabet for alphabet in found if alphabet]


def sequence_features(flat: Floats) -> Floats:
    """(sequences, frames, 21, 2) as (sequences, frames, values)."""
    before = np.concatenate([np.full_like(flat[:, :1], np.nan), flat[:, :-1]], 1)
    return hand_features(flat.reshape(-1, 21, 2), before.reshape(-1, 21, 2)).reshape(*flat.shape[:2], -1)


def _choose_alphabets(hands: Hands, count: int, rng: Generator) -> tuple[list[str], Tensor]:
    both = alphabets(hands)
    chosen = (rng.random(count) < _DIGIT_SHARE) * (len(both) - 1)
    return [both[number] for number in chosen], torch.from_numpy(np.stack(list(map(class_bias, both)))[chosen, None])


def sequences(hands: Hands, count: int, options: SpellerData, rng: Generator) -> Batch:
    chosen, bias = _choose_alphabets(hands, count, rng)
    drawn = []
    for characters in chosen:
        # Even in its logarithm, so that the slow spelling of beginners is common.
        pace = float(np.exp(rng.uniform(*np.log(PACES))))
        synthesiser = Synthesiser(hands, characters, pace, options.fps, options.strength, rng)
        synthesiser.fill(options.frames / options.fps)
        drawn.append(synthesiser.timeline.frames((np.arange(options.frames) + rng.random()) / options.fps, rng))
    points, places, seen, labels, sure = map(np.stack, zip(*drawn, strict=True))
    flat = camera.project(points, places, options.strength, rng)
    flat[~seen] = np.nan
    flat = camera.add_lag(camera.add_noise(flat, options.strength, rng), rng)
    shown = np.stack([camera.shown_frames(options.frames, options.fps, rng) for _ in drawn])
    flat, labels, sure = (each[np.arange(count)[:, None], shown] for each in (flat, labels, sure))
    return Batch(
        torch.from_numpy(sequence_features(flat)),
        bias,
        torch.from_numpy(np.where(sure, labels, IGNORED)),
        [[label for label, _ in groupby(row) if label != BLANK] for row in labels.tolist()],
    )


def stills(hands: Hands, count: int, strength: float, rng: Generator) -> Batch:
    """Sequences of one frame, which show many more hands in the time."""
    chosen, bias = _choose_alphabets(hands, count, rng)
    still = {alphabet: [each for each in alphabet if each not in MOVING_LETTERS] for alphabet in set(chosen)}
    characters = [
        still[each][int(draw * len(still[each]))] for each, draw in zip(chosen, rng.random(count), strict=True)
    ]
    points = to_points(still_shapes(hands, characters, strength, rng))[:, None].repeat(2, 1)
    flat = camera.add_noise(camera.project(points, np.zeros((count, 2, 2)), strength, rng), strength, rng)
    labels = [[CHARACTERS.index(character)] for character in characters]
    return Batch(torch.from_numpy(hand_features(flat[:, 1], flat[:, 0])[:, None]), bias, torch.tensor(labels), labels)
