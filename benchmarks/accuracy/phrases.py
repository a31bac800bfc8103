"""Phrases made from one split's real signs and hand shapes, and clips of talk, to try grammars on.

A phrase has one signer's signs: as recorded, cut to their strokes at a fluent or a slow pace, or with the hands lowered
between them. Some have a spelled word, synthesised from the split's hand shapes, and some have stray gestures.
A split that lacks the digits, as `val` does, borrows the training signers' hands for its numbers.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from numpy.random import Generator

from signserve.bundles.manifest import Manifest
from signserve.keypoints.sign import NoSignError, find_sign
from signserve.keypoints.skeleton import RIGHT_HAND, WRISTS, as_points
from signserve.keypoints.track import Floats, Track
from signserve.practice.alignment import right_handed
from signserve.practice.animation import as_track, at_frames, bridge, rest, with_arms_down
from signserve.recognition.alphabet import DIGITS, LETTERS, NUMBER_SIGNS
from signserve.recognition.features.hands import palm_size
from signserve.recognition.sign_model import SignModel
from signserve.settings import Settings
from signserve_training.augment.spelling import camera
from signserve_training.augment.spelling.synthesis import Synthesiser
from signserve_training.data.hands.corpus import hands_of_split, read_spelling_data
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import Sample, read_samples, read_tracks
from signserve_training.recipe import SpellerData
from signserve_training.tasks.start_weights import stored_weights

FPS = 15
STYLES = {
    "word": "One sign",
    "recorded": "At each sign's recorded pace",
    "fluent": "Signed quickly",
    "slow": "Signed slowly",
    "paused": "With the hands lowered between signs",
    "gestures": "With a stray gesture",
    "name": "Signs and then a spelled name",
    "spelled": "A spelled name alone",
    "number": "A number, alone or after signs",
}
_SPELLING = ("name", "spelled", "number")
_SOURCES = ("wlasl", "wlasl_extra", "home")
_PALM = 0.24  # shoulder widths
_BESIDE_THE_FACE = (-0.6, 0.0)
_TALK_MS = 8000
_ALIKE = 5


@dataclass(frozen=True)
class Trial:
    """`words` are glosses, and perhaps last a spelled word or a number. Talk has none."""

    style: str
    words: list[str]
    track: Track

    @property
    def signs(self) -> list[str]:
        return self.words[: len(self.words) - (self.style in _SPELLING)]


def _alike(model: SignModel, glosses: list[str]) -> dict[str, list[str]]:
    """For each gloss, those of the other signs whose classes are nearest to its own."""
    centres = stored_weights(model.bundle.of_kind(Manifest))["centres"].numpy()
    classes = {gloss: model.classes_of(gloss) for gloss in glosses}
    found = {}
    for gloss, own in classes.items():
        cosines = (centres[own] @ centres.T).max(0)
        others = {other: cosines[theirs].max() for other, theirs in classes.items() if not {*own} & {*theirs}}
        found[gloss] = sorted(others, key=others.__getitem__)[-_ALIKE:]
    return found


class PhraseMaker:
    def __init__(self, data: Path, split: str, model: SignModel, rng: Generator) -> None:
        manifest = model.manifest
        self.glosses = manifest.vocabularies["everyday"]
        self.alike = _alike(model, self.glosses)
        self.names = sorted({gloss.upper() for gloss in manifest.glosses if gloss.isalpha() and 2 < len(gloss) < 8})
        self._rng = rng
        self._signers: list[list[list[Sample]]] = []  # by source, so that each counts alike
        for source in _SOURCES:
            clips = [c for c in read_data_set(data / source).clips if c.split == split and c.gloss in self.glosses]
            by_signer = defaultdict(list)
            for sample in read_samples(clips, Settings())[0]:
                by_signer[sample.clip.signer].append(sample)
            self._signers.append([own for own in by_signer.values() if len({each.clip.gloss for each in own}) >= 4])
        talk = [clip for clip in read_data_set(data / "talking").non_signs if clip.split == split]
        self._talk = [track for _, track in read_tracks(talk, Settings())[0]]
        spelling = read_spelling_data(data, SpellerData(shapes="letters", sequences=2))
        self._hands = hands_of_split(spelling, split)
        self._digits = self._hands if self._hands.poses.keys() >= set(DIGITS) else hands_of_split(spelling, "train")

    def talk(self) -> list[Trial]:
        starts = ((track, start) for track in self._talk for start in np.arange(0, track.t_ms[-1] - 2000, _TALK_MS))
        return [Trial("talk", [], track.between(start, start + _TALK_MS)) for track, start in starts]

    def phrases(self, count: int) -> list[Trial]:
        """In each style by turns."""
        return [self._phrase(style) for style in islice(cycle(STYLES), count)]

    def _phrase(self, style: str) -> Trial:
        rng = self._rng
        signers = self._signers[rng.integers(len(self._signers))]
        own = signers[rng.integers(len(signers))]
        by_gloss = {own[n].clip.gloss: own[n] for n in rng.permutation(len(own)).tolist()}
        words = list(by_gloss)[: 1 if style == "word" else rng.choice([1, 2, 2, 3, 3, 3, 4])]
        pieces = [self._sign(by_gloss[word], style) for word in words]
        if style in _SPELLING:
            kept = min(len(words), {"name": 3, "spelled": 0, "number": int(rng.integers(3))}[style])
            words = [*words[:kept], name := self.number() if style == "number" else str(rng.choice(self.names))]
            pieces = [*pieces[:kept], self._spelled(name, pieces[0][0])]
        if style == "gestures":
            pieces.insert(int(rng.integers(len(pieces) + 1)), self._gesture())
        frames = [rest(pieces[0][0], 5)]
        for number, piece in enumerate(pieces, 1):
            frames += [bridge(frames[-1][-1], piece[0], 2), piece]
            if style == "paused" or number == len(pieces):
                frames += [bridge(piece[-1], (down := rest(piece[-1], int(rng.integers(5, 20))))[0], 2), down]
        return Trial(style, words, as_track(np.concatenate(frames), FPS))

    def number(self) -> str:
        """The low ones are the commonest."""
        return str(self._rng.integers(self._rng.choice([26, 100])))

    def _sign(self, sample: Sample, style: str) -> Floats:
        sign, rng = right_handed(sample.sign), self._rng
        trim = rng.uniform(0.12, 0.28, 2) if style in ("fluent", "slow") else rng.uniform(0, 0.12, 2)
        recorded = (sign.end_ms - sign.start_ms) / 1000 * (1 - trim.sum())
        seconds = {"fluent": rng.uniform(0.25, 0.55), "slow": rng.uniform(0.8, 1.8)}.get(style, recorded)
        places = np.linspace(trim[0], 1 - trim[1], max(round(seconds * FPS), 4)) * (len(sign.skeletons) - 1)
        return at_frames(sign.skeletons, places)

    def _spelled(self, word: str, body: Floats) -> Floats:
        rng = self._rng
        if word.isdecimal():
            synthesiser = Synthesiser(self._digits, DIGITS, rng.uniform(1, 3), FPS, 1, rng)
            synthesiser.spell([word] if word in NUMBER_SIGNS else word)
        else:
            synthesiser = Synthesiser(self._hands, LETTERS, rng.uniform(1.2, 5), FPS, 1, rng)
            synthesiser.spell(word)
        made = synthesiser.timeline.frames(np.arange(0, synthesiser.timeline.seconds, 1 / FPS), rng)
        hands = camera.add_noise(camera.project(made.points[None], made.places[None], 1, rng), 1, rng)[0][made.seen]
        hands = (hands - np.nanmedian(hands[:, 0], 0)) * _PALM / np.nanmedian(palm_size(as_points(hands)))
        frames = with_arms_down(np.repeat(body[None], len(hands), 0))
        frames[:, RIGHT_HAND] = hands + _BESIDE_THE_FACE
        frames[:, WRISTS.start + 1] = _BESIDE_THE_FACE
        return frames

    def _gesture(self) -> Floats:
        while True:
            track = self._talk[self._rng.integers(len(self._talk))]
            start = self._rng.uniform(0, track.t_ms[-1] - 1000)
            with suppress(NoSignError):
                sign = find_sign(track.between(start, start + self._rng.uniform(800, 2500)))
                if (frames := round((sign.end_ms - sign.start_ms) / 1000 * FPS)) > 6:
                    return at_frames(sign.skeletons, np.linspace(0, len(sign.skeletons) - 1, frames))
