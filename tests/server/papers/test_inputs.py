"""Siformer's rectification and normalisation, against examples worked by hand."""

import numpy as np
import pytest

from signserve.bundles.manifest import FeatureSettings
from signserve.keypoints.sign import SignTable, find_sign
from signserve.papers.coordinates import normalise_body, normalise_hand
from signserve.papers.rectification import rectify_abduction, rectify_flexion
from signserve.recognition.features.signs import features
from tests import made_up


def toward(degrees):
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def straight_hand(*directions):
    """Five straight fingers from a wrist at the origin, with bones of length 1."""
    return np.array([(0, 0), *(toward(degrees) * joint for degrees in directions for joint in (1, 2, 3, 4))])


def test_a_natural_hand_is_left_alone():
    hand = straight_hand(70, 80, 90, 100, 110)
    np.testing.assert_allclose(rectify_flexion(rectify_abduction(hand, 0.4, right=False), 0.4), hand, atol=1e-9)


@pytest.mark.parametrize(("alpha", "degrees"), [(0, 135), (0.4, 127), (1, 115)])
def test_abduction_draws_a_splayed_finger_in(alpha, degrees):
    # The little finger is 35° from the ring finger, and 15° is allowed: 0.4 of the excess is 8°.
    hand = straight_hand(70, 80, 90, 100, 135)
    result = rectify_abduction(hand, alpha, right=False)
    np.testing.assert_allclose(result[17:], hand[17:] + toward(degrees) - toward(135), atol=1e-9)
    np.testing.assert_allclose(result[:17], hand[:17], atol=1e-9)


def test_a_right_hands_ranges_are_mirrored():
    hand = straight_hand(20, 80, 90, 100, 135)
    left = rectify_abduction(hand, 0.4, right=False)
    assert not np.allclose(left[1], hand[1])
    np.testing.assert_allclose(rectify_abduction(hand * (-1, 1), 0.4, right=True), left * (-1, 1), atol=1e-9)


def test_flexion_unbends_a_fingertip():
    # Bent by 140°, where 90° is allowed: 0.4 of the excess is 20°.
    hand = straight_hand(70, 80, 90, 100, 110)
    hand[12] = hand[11] + toward(90 + 140)
    np.testing.assert_allclose(rectify_flexion(hand, 0.4)[12], hand[11] + toward(90 + 120), atol=1e-9)


@pytest.mark.parametrize(("side", "bend", "after"), [(1, 80, 80), (1, -80, -60), (-1, 80, 80), (-1, -80, -60)])
def test_the_thumbs_range_follows_the_way_the_hand_faces(side, bend, after):
    hand = straight_hand(70, 80, 90, 100, 110)  # the little finger is left of the thumb: −30°…90°
    hand[4] = hand[3] + toward(70 + bend)
    expected = (hand[3] + toward(70 + after)) * (side, 1)
    np.testing.assert_allclose(rectify_flexion(hand * (side, 1), 0.4)[4], expected, atol=1e-9)


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_collapsed_or_missing_hand_stays_as_it_is(value):
    hand = np.full((21, 2), value)
    np.testing.assert_array_equal(rectify_flexion(rectify_abduction(hand, 1, right=True), 1), hand)


def test_a_hands_box_is_a_square_with_a_margin():
    # 0.2 by 0.1, so the side is 0.24.
    result = normalise_hand(np.array([[0.4, 0.5], [0.6, 0.6]]))
    np.testing.assert_allclose(result, [[0.02 / 0.24, 0.07 / 0.24], [0.22 / 0.24, 0.17 / 0.24]])


def test_the_bodys_box_is_six_shoulder_widths_cut_at_the_pictures_edge():
    body = np.tile([0.5, 0.5], (12, 1))
    body[3], body[6], body[7] = (0.52, 0.7), (0.45, 0.5), (0.55, 0.5)
    np.testing.assert_allclose(normalise_body(body)[3], [0.32 / 0.6, 0.5 / 0.6])  # x and y from 0.2 to 0.8
    body[6], body[7] = (0.4, 0.5), (0.6, 0.5)
    np.testing.assert_allclose(normalise_body(body)[3], [0.52 / 1.1, 0.7 / 0.9])  # x from 0 to 1.1, y from 0 to 0.9


def test_the_papers_streams():
    table = SignTable([find_sign(made_up.track())])
    left, right, body = features(table.evenly(8), table.pictures, FeatureSettings(kind="coordinates", normalise=False))
    assert [x.shape for x in (left, right, body)] == [(1, 8, 42), (1, 8, 42), (1, 8, 24)]
    assert (left == -0.5).all()
    # The neck is mid-picture, and the right eye is left of it and, with y upward, above.
    np.testing.assert_allclose(body[0, 0, 2:6], [0, 0, -0.025, 0.175], atol=1e-6)
