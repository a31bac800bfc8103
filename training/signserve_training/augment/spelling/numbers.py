"""Signs a number: digits, number signs, and what joins them."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import BLANK, NUMBER_SIGNS, REPEAT, SYMBOLS
from signserve_training.augment.spelling.mover import Mover
from signserve_training.augment.spelling.number_forms import RAISED, Between, closed_to_zero, still_form, swing
from signserve_training.augment.spelling.signer import vary
from signserve_training.data.hands.corpus import Hands
from signserve_training.data.hands.kinematics import FINGER_OF, turned, twisted

_RECORDED = 0.25  # the share of number signs, of those that have recordings
_PALM_IN = 0.25  # the share of lone digits from 1 to 5
_HURRIED = 0.15  # the share of first halves that are barely made
_BOUNCED = 0.55  # the share of doubles that tap twice, as 22 does


def sign_number(mover: Mover, hands: Hands, symbols: Sequence[str]) -> None:
    """A 10 or a 20 that more follows is held still, as the first half of 16 or 24."""
    rng, shape = mover.rng, mover.signer.shape
    aside = rng.choice([-1, 1]) * rng.uniform(0, 0.7)
    for place, symbol in enumerate(symbols):
        before, is_last = symbols[place - 1] if place else None, place == len(symbols) - 1
        change, hold = mover.timing()
        if place in (0, len(symbols) - 1) and rng.random() < 0.5:
            hold += rng.uniform(0, 0.7)
        if symbol in NUMBER_SIGNS and (is_last or symbol != NUMBER_SIGNS[symbol]):
            _number_sign(mover, hands, symbol, None if before is None else change)
            continue
        pose = still_form(symbol, shape, _at_random(rng))
        if not is_last and (after := symbols[place + 1]) in RAISED and rng.random() < _HURRIED:
            pose += rng.uniform(0, 0.45, 6)[FINGER_OF] * (shape(after) - pose)
            hold = rng.uniform(1.05, 3) * mover.frame
        if before is None:
            is_palm_in = is_last and symbol in "12345" and rng.random() < _PALM_IN
            pose = twisted(pose, rng.uniform(2.4, 3.6)) if is_palm_in else pose
            mover.arrive(mover.nearly(pose))
        elif before == symbol:
            _bounce(mover, pose) if rng.random() < _BOUNCED else mover.double(pose)
            pose = mover.line.pose
        else:
            if symbol == "0" and before in RAISED and rng.random() < 0.5:
                pose = closed_to_zero(mover.line.pose, before, shape)
            elif {before, symbol} <= set("6789"):  # the wrist rocks from one to the other
                pose = turned(pose, rng.normal(0, [0.2, 0.5, 0.3]))
            mover.change_to(mover.nearly(pose), min(change, 0.5), aside)
        mover.hold(pose, hold, symbol, is_first=not place)


def _at_random(rng: Generator) -> Between:
    return lambda least, most, usual=None: rng.uniform(least, most)


def _bounce(mover: Mover, pose: Floats) -> None:
    """The hand tips forward, hops aside and tips again."""
    line, rng = mover.line, mover.rng
    upright, start = line.pose, line.place
    seconds = float(np.clip(rng.uniform(0.3, 0.6) / mover.pace, 0.12, 0.3))
    tip = np.array([rng.uniform(0, 1.4) * (rng.random() < 0.7), 0, 0])
    aside = rng.choice([-1, 1]) * rng.uniform(0.4, 1.6)
    if tip[0] > 0.3 and rng.random() < 0.7:
        line.move(_end_on(mover, upright, tip), start + np.array([0, rng.uniform(0, 0.3)]), seconds, REPEAT)
    line.move(upright, start + np.array([aside / 2, -rng.uniform(0, 0.5)]), seconds, REPEAT)
    tip[1:] = rng.normal(0, 0.3, 2) * tip[0]
    line.move(_end_on(mover, pose, tip), start + np.array([aside, rng.normal(0.1, 0.15)]), seconds, REPEAT)


def _end_on(mover: Mover, pose: Floats, tip: Floats) -> Floats:
    """A tracker can only guess at fingers that point at the lens."""
    guessed: Floats = vary(pose[None], 2.5 * tip[0] * mover.rng.random(), mover.rng)[0]
    return turned(guessed, tip)


def _number_sign(mover: Mover, hands: Hands, number: str, change: float | None) -> None:
    """`change` is the time from the last shape, if there is one. Until it moves, the hand may show a mere digit."""
    line, rng = mover.line, mover.rng
    label = SYMBOLS.index(number)
    recordings = hands.moving.get(number)
    recording = recordings[rng.integers(len(recordings))] if recordings and rng.random() < _RECORDED else None
    poses, starts_last = swing(number, mover.signer.shape, _at_random(rng))
    is_reversed = rng.random() < (0.75 if starts_last else 0.1)
    if recording:
        poses = list(mover.signer.as_own(recording.poses))
    elif is_reversed:
        poses.reverse()
    mover.arrive(poses[0]) if change is None else mover.change_to(poses[0], change)
    if recording:
        count = int(rng.integers(min(12, len(poses)), len(poses) + 1))
        seconds = count / recording.fps * rng.uniform(0.5, 1.1)
        line.play(np.array(poses[:count]), recording.path[:count] * rng.uniform(0, 1.3), seconds, label)
    else:
        if rng.random() < 0.7:
            shows_digit = not is_reversed or len(poses) > 2
            mover.sway(rng.uniform(0.02, 0.8), SYMBOLS.index(NUMBER_SIGNS[number]) if shows_digit else BLANK)
        seconds, pause = np.exp(rng.uniform(np.log(0.08), np.log(0.33))), rng.uniform(0, 1) ** 4 * 0.35
        strokes = int(rng.choice([1, 2, 3, 4, 5] if is_reversed else [2, 3, 4, 5, 6], p=[0.12, 0.18, 0.42, 0.2, 0.08]))
        strokes = max(strokes, 1 if len(poses) > 2 else 3 if is_reversed else 2)
        start, shift = line.place, rng.normal(0, 0.12, 2)
        for stroke in range(strokes):
            ahead = poses[1:] if stroke % 2 == 0 else poses[-2::-1]
            for pose in ahead:
                pose = pose + rng.uniform(0, 0.25) * (line.pose - pose)
                pose = mover.unfinished(pose) if len(poses) > 2 and rng.random() < 0.25 else pose  # fingers are hidden
                line.move(pose, start + (1 - stroke % 2) * shift, seconds / len(ahead) ** 0.5, label)
            if pause > 0.03:
                mover.sway(pause, label)
    if rng.random() < 0.4:  # it goes slack
        line.move(line.pose + rng.uniform(0, 0.7) * (mover.relaxed(line.pose) - line.pose), line.place, 0.15, label)
    mover.sway(rng.uniform(0.02, 1.1), label)
