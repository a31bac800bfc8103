from dataclasses import replace
from itertools import pairwise

import numpy as np

from signserve.keypoints.turns import Turns, main_signer
from signserve.runtime.steps import run_steps
from tests import made_up


def turns(*people, new_rater=None):
    """Each frame's signer."""
    choose = Turns(new_rater)
    numbered = [[replace(frame, person=n) for frame in frames] for n, frames in enumerate(people)]
    return [run_steps(choose(frames)) for frames in zip(*numbered, strict=True)]


def second_signs():
    def rate(frame):
        yield None
        return 0.95 if frame.person else 0.1

    return rate


def changes(frames):
    return [round(b.t_ms) for a, b in pairwise(frames) if a.person != b.person]


def test_the_turn_passes_as_soon_as_another_begins_and_is_kept_through_rests():
    first = made_up.signing(("wave", 1000), ("rest", 3000))
    second = made_up.signing(("rest", 1500), ("tap", 1000), ("rest", 1500))
    chosen = turns(first, second)
    assert changes(chosen) == [1533] and {frame.people for frame in chosen} == {2}


def test_it_does_not_pass_in_the_middle_of_a_sign():
    first = made_up.signing(("wave", 1000), ("wave", 1000), ("rest", 1000))
    second = made_up.signing(("rest", 1000), ("circle", 1000), ("circle", 1000))
    assert 2000 < changes(turns(first, second))[0] < 2200


def test_a_listener_with_a_hand_at_the_chin_does_not_keep_it():
    listener = [made_up.frame(n * 1000 / 30, (0, -0.3)) for n in range(60)]
    assert changes(turns(listener, made_up.signing(("rest", 1000), ("tap", 1000)))) == [1033]


def test_an_interpreter_takes_it_from_a_speaker_who_never_stops_gesturing():
    speaker = [made_up.frame(n * 1000 / 30, (0.3 * np.sin(n / 4), 0.85)) for n in range(180)]
    interpreter = made_up.signing(("rest", 1000), *[("wave", 1000), ("circle", 1000)] * 2, ("wave", 1000))
    assert [1000 < t_ms < 1800 for t_ms in changes(turns(speaker, interpreter, new_rater=second_signs))] == [True]


def test_a_gesture_does_not_take_it_while_an_interpreter_rests():
    speaker = made_up.signing(("rest", 1500), ("wave", 1000), ("wave", 1000))
    interpreter = made_up.signing(("tap", 1200), ("rest", 1500), ("tap", 800))
    assert (
        len(changes(turns(speaker, interpreter, new_rater=second_signs)))
        == 1
        < len(changes(turns(speaker, interpreter)))
    )


def test_a_clip_is_of_whoever_signed_for_longest():
    first = made_up.signing(("rest", 3000), ("wave", 300), ("rest", 1700))
    second = made_up.signing(("rest", 3800), ("tap", 1200))
    assert {frame.person for frame in main_signer(turns(first, second))} == {1}
