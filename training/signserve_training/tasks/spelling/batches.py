"""Synthesised sequences and still hands, as a speller's inputs and targets."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import (
    CHARACTERS,
    DIGITS,
    LETTERS,
    MOVING_LETTERS,
    NUMBER_SIGNS,
    class_bias,
)
from signserve.recognition.features.hands import hand_features
from signserve_training.augment.spelling import camera
from signserve_training.augment.spelling.signer import still_shapes
from signserve_training.augment.spelling.synthesis import PACES, Synthesiser
from signserve_training.data.hands.corpus import Hands
from signserve_training.data.hands.kinematics import to_points
from signserve_training.recipe import SpellerData

Classes = NDArray[np.intp]  # of a network's outputs

IGNORED = -100  # torch's label for a frame that has no say in the loss
_DIGIT_SHARE, _STILL_DIGIT_SHARE = 0.33, 0.15


@dataclass(frozen=True)
class Batch:
    """`features` is (sequences, frames, values), and `bias` rules out each sequence's other alphabet.

    Labels are the network's outputs, of which the last is the blank.
    """

    features: Tensor
    bias: Tensor
    frame_labels: Tensor
    labels: list[list[int]]


def alphabets(hands: Hands) -> list[str]:
    """The letters that there are shapes for, and then the digits. J starts from I's shape."""
    has = set(hands.poses) - {"J"} | ({"J"} if "I" in hands.poses else set())
    found = ("".join(each for each in alphabet if each in has) for alphabet in (LETTERS, DIGITS))
    return [alphabet for alphabet in found if alphabet]


def symbols(hands: Hands) -> list[str]:
    """All that a speller learns from these hands."""
    return [*"".join(alphabets(hands)), *(NUMBER_SIGNS if hands.has_numbers else ())]


def sequence_features(flat: Floats) -> Floats:
    """(sequences, frames, 21, 2) as (sequences, frames, values)."""
    before = np.concatenate([np.full_like(flat[:, :1], np.nan), flat[:, :-1]], 1)
    return hand_features(flat.reshape(-1, 21, 2), before.reshape(-1, 21, 2)).reshape(*flat.shape[:2], -1)


def _choose_alphabets(
    hands: Hands, classes: Classes, count: int, digit_share: float, rng: Generator
) -> tuple[list[str], Tensor]:
    both = alphabets(hands)
    chosen = (rng.random(count) < digit_share) * (len(both) - 1)
    biases = np.stack(list(map(class_bias, both)))[:, classes]
    return [both[number] for number in chosen], torch.from_numpy(biases[chosen, None])


def sequences(hands: Hands, classes: Classes, count: int, options: SpellerData, rng: Generator) -> Batch:
    chosen, bias = _choose_alphabets(hands, classes, count, _DIGIT_SHARE, rng)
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
    labels = np.searchsorted(classes, labels)
    return Batch(
        torch.from_numpy(sequence_features(flat)),
        bias,
        torch.from_numpy(np.where(sure, labels, IGNORED)),
        [[label for label, _ in groupby(row) if label != len(classes) - 1] for row in labels.tolist()],
    )


def stills(hands: Hands, classes: Classes, count: int, strength: float, rng: Generator) -> Batch:
    """Sequences of one frame, which show many more hands in the time."""
    chosen, bias = _choose_alphabets(hands, classes, count, _STILL_DIGIT_SHARE, rng)
    still = {alphabet: [each for each in alphabet if each not in MOVING_LETTERS] for alphabet in set(chosen)}
    characters = [
        still[each][int(draw * len(still[each]))] for each, draw in zip(chosen, rng.random(count), strict=True)
    ]
    points = to_points(still_shapes(hands, characters, strength, rng))[:, None].repeat(2, 1)
    flat = camera.add_noise(camera.project(points, np.zeros((count, 2, 2)), strength, rng), strength, rng)
    labels = [[CHARACTERS.index(character)] for character in characters]
    return Batch(torch.from_numpy(hand_features(flat[:, 1], flat[:, 0])[:, None]), bias, torch.tensor(labels), labels)
