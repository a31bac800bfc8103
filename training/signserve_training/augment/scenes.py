"""A tagger's training data: scenes in which one person gestures, signs, spells and rests by turns.

Every kind of episode goes through the same changes of signer, camera and tracker. Or the tagger would learn to tell
the data sets apart, and not what the hands do.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signserve.keypoints.sign import USUAL_FACE
from signserve.keypoints.skeleton import (
    BODY,
    EYES,
    HANDS,
    KNUCKLE,
    KNUCKLES,
    LEFT_HAND,
    MOUTH,
    RIGHT_HAND,
    as_points,
    mirror,
)
from signserve.keypoints.track import Floats
from signserve.practice.animation import bridge
from signserve.recognition.alphabet import BLANK, LETTERS, WORD_END
from signserve.recognition.features.frames import drop_resting_hands, is_raised
from signserve.recognition.features.hands import palm_size
from signserve.recognition.tagger import Tag
from signserve_training.augment.beginners import at_a_webcam, beginner_moments
from signserve_training.augment.bodies import borrow_shapes
from signserve_training.augment.haste import keep_leading_hand
from signserve_training.augment.signer import hide_below, lose_hands
from signserve_training.augment.spelling import camera
from signserve_training.augment.spelling.synthesis import PACES, Synthesiser
from signserve_training.augment.variation import vary_signer
from signserve_training.data.activity_corpus import FPS, ActivityData, recordings
from signserve_training.data.hands.corpus import hands_of_split
from signserve_training.data.hands.kinematics import looks_left_handed
from signserve_training.recipe import TaggerData

Flags = NDArray[np.bool_]

_ONLY = np.eye(len(Tag), dtype=bool)
_SIGNED_OR_SPELLED = _ONLY[Tag.SIGNING] | _ONLY[Tag.SPELLING]  # fluent signing has spelled words in it
_NOT_SPELLED = _ONLY[Tag.SIGNING] | _ONLY[Tag.GESTURE]
_AT_REST = np.full((52, 2), np.nan, np.float32)
_AT_REST[EYES.start : MOUTH.stop] = USUAL_FACE
_SAME_AGAIN = 0.6  # the chance that an episode is of the last one's kind
_RESTS = 0.6  # and that the hands go down before it
_LONGEST_HOLD = 2.0  # seconds
_SIGNS_A_SECOND = (0.7, 3.2)


@dataclass(frozen=True)
class Episode:
    """`skeletons` is (frames, 52, 2). `allowed` has the tags that count as right, for each frame or for all."""

    skeletons: Floats
    allowed: Flags


class _Pool:
    """Recordings from several folders. A folder, and a recording in it, is drawn by a root of its size."""

    def __init__(self, folders: list[list[Floats]]) -> None:
        self.recordings = [each for folder in folders for each in folder]
        weights = [is_raised(each).sum() ** 0.5 / len(folder) ** 0.75 for folder in folders for each in folder]
        self._bounds = np.cumsum(weights)

    def draw(self, rng: Generator) -> Floats:
        return self.recordings[int(np.searchsorted(self._bounds, rng.uniform(0, self._bounds[-1])))]


class Scenes:
    def __init__(self, data: ActivityData, options: TaggerData) -> None:
        self._options = options
        self._signs, self._sentences, self._gestures = (
            _Pool([recordings(clips, "train") for clips in kind.values()])
            for kind in (data.signs, data.sentences, data.gestures)
        )
        self._letters = _Pool([[each for each in recordings(data.spelling.takes, "train") if len(_one_hand(each))]])
        self._hands = hands_of_split(data.spelling, "train")
        self._characters = "".join(each for each in LETTERS if each in self._hands.poses)
        shares: dict[Callable[[Generator], Episode], float] = {
            self._gesture: 0.33,
            self._parked_hands: 0.09,
            self._sign_alone: 0.28,
            self._stitched_signs: 0.1,
            self._sentence: 0.09 * bool(self._sentences.recordings),
            self._synthetic_spelling: 0.14 * bool(self._characters),
            self._stitched_letters: 0.07 * bool(self._letters.recordings),
        }
        self._kinds = list(shares)
        self._shares = np.array(list(shares.values())) / sum(shares.values())

    def __call__(self, count: int, rng: Generator) -> tuple[Floats, Flags]:
        """(count, frames, 52, 2), and (count, frames, tags) of the tags that count as right."""
        skeletons, allowed = map(np.stack, zip(*(self._scene(rng) for _ in range(count)), strict=True))

        def some(share: float) -> Flags:
            return rng.random(count) < share

        keep_leading_hand(skeletons, some(0.15))
        points = skeletons.view(np.complex64)[..., 0]
        near = some(0.45)
        points[near] = at_a_webcam(points[near], rng)
        hide_below(points, np.where(some(0.3), rng.uniform(0.35, 1.0, count), np.inf), rng)
        lose_hands(points, rng)
        vary_signer(skeletons, self._options.strength, rng)
        drop_resting_hands(skeletons)
        allowed[~is_raised(skeletons)] = _ONLY[Tag.REST]
        return skeletons, allowed

    def _scene(self, rng: Generator) -> tuple[Floats, Flags]:
        fps, frames = self._options.fps, self._options.frames
        episodes = [Episode(_AT_REST[None], _ONLY[Tag.REST])]
        kind = None
        while sum(len(each.skeletons) for each in episodes) < (frames + 2) * FPS / fps:
            if kind is None or rng.random() > _SAME_AGAIN:
                kind = self._kinds[rng.choice(len(self._kinds), p=self._shares)]
            last, episode = episodes[-1], kind(rng)
            skeletons = mirror(episode.skeletons) if rng.random() < 0.5 else episode.skeletons
            pose = last.skeletons[-1]
            fall, rest, rise = rng.integers((5, 19, 5)).tolist()
            if len(episodes) > 1 and rng.random() < _RESTS:
                down = [bridge(pose, _AT_REST, fall), np.tile(_AT_REST, (rest + 1, 1, 1))]
                episodes.append(Episode(np.concatenate(down), np.atleast_2d(last.allowed)[-1]))
                pose = _AT_REST
            episodes.append(Episode(bridge(pose, skeletons[0], rise), np.atleast_2d(episode.allowed)[0]))
            episodes.append(Episode(skeletons, episode.allowed))
        allowed = np.concatenate([np.broadcast_to(each.allowed, (len(each.skeletons), len(Tag))) for each in episodes])
        # A camera that is slower than the model repeats frames.
        times = np.arange(frames) * FPS / fps + rng.random() * FPS / fps
        interval = FPS / rng.uniform(4.5, 10) if rng.random() < 0.25 else 1
        shown = (times // interval * interval).astype(int)
        return np.concatenate([each.skeletons for each in episodes])[shown], allowed[shown]

    def _gesture(self, rng: Generator) -> Episode:
        """A few minutes must stand for all talk. So gestures trade hands and shapes, and are turned and moved."""
        skeletons = self._talk(int(FPS * np.exp(rng.uniform(-0.5, 1.6))), rng)
        if rng.random() < 0.3:
            hand = HANDS[rng.integers(2)]
            skeletons[:, hand] = self._talk(len(skeletons), rng)[:, hand]
        if rng.random() < 0.25:
            skeletons = borrow_shapes(skeletons[None], self._talk(len(skeletons), rng)[None])[0]
        if rng.random() < 0.5:
            _turn_hands(skeletons, rng.normal(0, 0.5), rng.uniform(0.3, 1.3))
        skeletons[:, : BODY.start] += rng.normal(0, 0.12, 2) - (0, rng.uniform(0, 0.8) * (rng.random() < 0.3))
        return Episode(skeletons, _ONLY[Tag.GESTURE])

    def _parked_hands(self, rng: Generator) -> Episode:
        """Hands of any shape that lie on a table, are folded, or stay up for longer than a sign is held."""
        frames = int(FPS * rng.uniform(1.5, 5))
        is_sign = rng.random() < 0.7
        recording = (self._signs if is_sign else self._gestures).draw(rng)
        raised = recording[is_raised(recording)]
        skeletons = _at(raised, np.full(frames, rng.uniform(0.3, 0.7) if is_sign else rng.random()))
        allowed = np.tile(_ONLY[Tag.GESTURE], (frames, 1))
        if rng.random() < 0.55:
            _turn_hands(skeletons, rng.normal(0, 0.4), 1)
            skeletons[:, : BODY.start, 1] += rng.uniform(0.65, 1.05) - np.nanmin(skeletons[0, KNUCKLES, 1])
        elif is_sign:
            allowed[: round(_LONGEST_HOLD * FPS)] = _SIGNED_OR_SPELLED
        for hand in HANDS:
            skeletons[:, hand] += rng.normal(0, rng.uniform(0, 0.015), (frames, 1, 2)).cumsum(0)
            skeletons[:, hand] += rng.normal(0, rng.uniform(0, 0.004), (frames, 21, 2)).cumsum(0)
        return Episode(skeletons, allowed)

    def _talk(self, frames: int, rng: Generator) -> Floats:
        """Forward or backward, and either way round."""
        stretch = _stretch(self._gestures.draw(rng), frames, np.exp(rng.normal(0.05, 0.3)), rng)[:: rng.choice([-1, 1])]
        return mirror(stretch) if rng.random() < 0.5 else stretch.copy()

    def _sentence(self, rng: Generator) -> Episode:
        frames, speed = int(FPS * rng.uniform(1, 5)), rng.uniform(0.6, 1.15)
        return Episode(_stretch(self._sentences.draw(rng), frames, speed, rng), _SIGNED_OR_SPELLED)

    def _sign_alone(self, rng: Generator) -> Episode:
        sign = self._signs.draw(rng)
        frames = max(int(len(sign) * np.exp(rng.normal(-0.1, 0.3))), 4)
        progress = beginner_moments(1, frames, rng)[0] if rng.random() < 0.35 else np.linspace(0, 1, frames)
        return Episode(_at(sign, progress), _ONLY[Tag.SIGNING])

    def _stitched_signs(self, rng: Generator) -> Episode:
        period = FPS / np.exp(rng.uniform(*np.log(_SIGNS_A_SECOND)))
        strokes = []
        for _ in range(rng.integers(2, 7)):
            frames = max(round(period * rng.uniform(0.5, 1.1)), 2)
            progress = np.linspace(rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.9), frames)
            strokes.append(_at(self._signs.draw(rng), progress))
        return Episode(_joined(strokes, int(rng.integers(1, 4))), _ONLY[Tag.SIGNING])

    def _stitched_letters(self, rng: Generator) -> Episode:
        period = FPS / np.exp(rng.uniform(*np.log(PACES)))
        holds = []
        for _ in range(rng.integers(2, 8)):
            hands = _one_hand(self._letters.draw(rng))
            hands = hands[rng.integers(len(hands)) :][: max(round(0.6 * period), 1)]
            holds.append((hands - hands[0, 0]) / palm_size(as_points(hands[0])))
        joined = _joined([_spelling(each) for each in holds], min(max(round(0.4 * period), 1), 5))
        return Episode(self._placed(joined, rng), _ONLY[Tag.SPELLING])

    def _synthetic_spelling(self, rng: Generator) -> Episode:
        """With what the synthesiser puts between words, so that a synthetic hand is not always a spelling one."""
        pace, seconds = float(np.exp(rng.uniform(*np.log(PACES)))), rng.uniform(1.2, 4.5)
        synthesiser = Synthesiser(self._hands, self._characters, pace, FPS, 0.7, rng)
        synthesiser.fill(seconds)
        drawn = synthesiser.timeline.frames(np.arange(1, FPS * seconds) / FPS, rng)
        flat = camera.add_noise(camera.project(drawn.points[None], drawn.places[None], 0.7, rng), 0.7, rng)[0]
        flat -= np.median(flat[:, 0], 0)
        flat[..., 0] *= -1 if looks_left_handed(flat).mean() > 0.5 else 1
        flat[~drawn.seen] = np.nan
        # A move between two shapes is part of what it leads to.
        held = np.flatnonzero(np.append(drawn.labels[:-1] != BLANK, True))
        leads_to = drawn.labels[held[np.searchsorted(held, np.arange(len(flat)))]]
        allowed = np.where(leads_to[:, None] == WORD_END, _NOT_SPELLED, _ONLY[Tag.SPELLING])
        return Episode(self._placed(_spelling(flat), rng), allowed)

    def _placed(self, skeletons: Floats, rng: Generator) -> Floats:
        """A right hand that is measured in palms from its wrist, at some size and place beside the head or the chest.

        The arm wanders, some trackers take it for the other one, and the other hand may rest in view.
        """
        way = rng.normal(0, rng.uniform(0, 0.03), (len(skeletons), 1, 2)).cumsum(0)
        size = rng.uniform(0.21, 0.4) * np.array([rng.choice([-1, 1], p=[0.3, 0.7]), 1])
        skeletons[:, RIGHT_HAND] = skeletons[:, RIGHT_HAND] * size + rng.uniform((-1.0, -0.4), (-0.1, 0.7)) + way
        if rng.random() < 0.2:
            other = self._talk(1, rng)[0, LEFT_HAND]
            skeletons[:, LEFT_HAND] = other + np.array([0, rng.uniform(0.7, 1.1) - other[KNUCKLE, 1]])
        return skeletons


def _at(recording: Floats, progress: Floats) -> Floats:
    return np.take(recording, (progress * (len(recording) - 1)).round().astype(int), 0)


def _stretch(recording: Floats, frames: int, speed: float, rng: Generator) -> Floats:
    """From a frame with a raised hand, and backward again from the recording's end."""
    last = len(recording) - 1
    steps = (rng.choice(np.flatnonzero(is_raised(recording))) + speed * np.arange(frames)).round().astype(int)
    return np.asarray(recording[last - np.abs(steps % (2 * last) - last)])


def _turn_hands(skeletons: Floats, radians: float, spread: float) -> None:
    """Each hand turns the other's way about its knuckle, and moves to `spread` times as far out. In place."""
    points = skeletons.view(np.complex64)[..., 0]
    for hand, knuckle, way in zip(HANDS, KNUCKLES, (1, -1), strict=True):
        place = points[:, [knuckle]]
        points[:, hand] = (points[:, hand] - place) * np.exp(1j * way * radians) + place + (spread - 1) * place.real


def _joined(pieces: list[Floats], frames: int) -> Floats:
    joined = pieces[:1]
    for piece in pieces[1:]:
        joined += [bridge(joined[-1][-1], piece[0], frames), piece]
    return np.concatenate(joined)


def _one_hand(recording: Floats) -> Floats:
    """(frames, 21, 2) of the hand that is up for longer, as a right hand."""
    left, right = np.isfinite(recording[:, KNUCKLES, 0]).sum(0)
    hands = (mirror(recording) if left > right else recording)[:, RIGHT_HAND]
    return np.asarray(hands[np.isfinite(hands).all((1, 2))])


def _spelling(hands: Floats) -> Floats:
    skeletons = np.tile(_AT_REST, (len(hands), 1, 1))
    skeletons[:, RIGHT_HAND] = hands
    return skeletons
