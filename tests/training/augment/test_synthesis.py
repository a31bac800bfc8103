from itertools import groupby

import numpy as np
import pytest

from signserve.captioning.grammar.lexicon import spelled_text
from signserve.keypoints.landmarks import HAND_PARENTS
from signserve.recognition.alphabet import BLANK, CHARACTERS, DIGITS, LETTERS, REPEAT, WORD_END
from signserve.recognition.numbers import number_text
from signserve_training.augment.spelling.synthesis import Synthesiser
from signserve_training.augment.spelling.words import names, random_number
from signserve_training.data.hands.corpus import hands_of_split, read_spelling_data
from signserve_training.data.hands.kinematics import to_points, to_poses
from signserve_training.recipe import load_recipe
from tests import made_up


def solid_hand(curl):
    """Its fingers curl toward the camera, by this many radians at each joint."""
    points = np.column_stack([made_up.hand(), np.zeros(21)])
    for knuckle in (5, 9, 13, 17):
        for joint in (1, 2, 3):
            points[knuckle + joint] = points[knuckle + joint - 1] - 0.06 * np.array(
                [0, np.cos(curl * joint), np.sin(curl * joint)]
            )
    return points - points[0]


def bones(points):
    return np.linalg.norm(points[:, 1:] - points[:, HAND_PARENTS], axis=-1)


def test_joint_angles_give_the_hand_back():
    hands = np.stack([solid_hand(curl) for curl in (0, 0.5, 1.4)])
    np.testing.assert_allclose(to_points(to_poses(hands)), hands, atol=1e-4)


def test_halfway_to_a_fist_the_fingers_are_half_curled_and_no_shorter():
    ends = np.stack([solid_hand(0), solid_hand(1.4)])
    halfway = to_points(to_poses(ends).mean(0, keepdims=True))
    np.testing.assert_allclose(halfway[0], solid_hand(0.7), atol=0.005)  # a twelfth of a bone
    assert bones(ends.mean(0, keepdims=True)).min() < 0.7 * bones(halfway).min()  # what a straight blend does


@pytest.fixture(scope="module")
def hands(data):
    return hands_of_split(read_spelling_data(data, load_recipe("speller").data), "train")


def test_only_the_training_people_are_learnt_from(hands):
    people = {person for poses in hands.poses.values() for person in poses}
    assert {"graudt1", "h01", "ankara"} <= people
    assert not people & {"bison1", "alchemist1", "handtrack1", "darka1", "hsp1", "massey", "h13"}
    assert len(hands.moving["J"]) > 100 and len(hands.others) > 1000


@pytest.mark.parametrize("pace", [1, 3, 5])
def test_the_frames_labels_spell_the_word(hands, pace):
    written = {**dict(enumerate(CHARACTERS)), REPEAT: "+", BLANK: "", WORD_END: ""}
    for seed in range(20):
        rng = np.random.default_rng(seed)
        synthesiser = Synthesiser(hands, LETTERS, pace, 15, 1, rng)
        synthesiser.spell("JAZZANNE")
        frames = synthesiser.timeline.frames(np.arange(0, synthesiser.timeline.seconds, 1 / 15), rng)
        assert "".join(written[label] for label, _ in groupby(frames.labels.tolist())) == "JAZ+ZAN+NE"
        assert np.isfinite(frames.points).all()


def test_a_numbers_labels_give_that_number(hands):
    for seed in range(200):
        rng = np.random.default_rng(seed)
        symbols = random_number(DIGITS, 3, rng, has_signs=True)
        synthesiser = Synthesiser(hands, DIGITS, 2, 15, 1, rng)
        synthesiser.spell(symbols)
        frames = synthesiser.timeline.frames(np.arange(0, synthesiser.timeline.seconds, 1 / 15), rng)
        units = "".join(chr(label) for label, _ in groupby(frames.labels.tolist()) if label <= REPEAT)
        assert spelled_text(units) == number_text(symbols) and np.isfinite(frames.points).all()


def test_the_names_that_are_scored_are_not_learnt_from():
    assert len(held_out := set(names(LETTERS, held_out=True))) > 100 and held_out.isdisjoint(names(LETTERS))
