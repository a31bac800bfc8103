"""Signs that are put together from the hands of one recording and the body of another."""

from dataclasses import replace

import numpy as np
import pytest

from signserve.keypoints.sign import NoSignError, SignTable, find_sign
from signserve.keypoints.skeleton import KNUCKLE, KNUCKLES, LEFT_HAND, MOUTH, RIGHT_HAND, mirror
from signserve.keypoints.track import PARTS, Track
from signserve_training.augment.bodies import borrow_shapes, on_a_body, pointing_sign
from signserve_training.recipe import Pointing
from tests import made_up

WAVE, TAP = (find_sign(made_up.track(kind)) for kind in ("wave", "tap"))


def sampled(sign):
    return SignTable([sign]).evenly(16)


def shape(skeletons):
    hand = skeletons[..., RIGHT_HAND, :]
    return hand - hand[..., [KNUCKLE], :]


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("side", ["left_hand", "right_hand"])
def test_a_lone_hand_gets_its_signs_place_and_size_however_it_was_filmed(side, flip):
    track = made_up.track("tap")
    points = np.full_like(track.points, np.nan)
    points[:, PARTS[side], :2] = (track.points[:, PARTS["right_hand"], :2] - 0.5) * (2 * flip, 2) + (0.3, 0.2)
    placed = sampled(on_a_body(replace(track, points=points), [WAVE, TAP]))
    np.testing.assert_allclose(placed[..., RIGHT_HAND, :], sampled(TAP)[..., RIGHT_HAND, :], atol=0.05)
    assert np.isnan(placed[..., LEFT_HAND, :]).all()


def test_a_take_with_no_hands_gets_no_body():
    with pytest.raises(NoSignError):
        on_a_body(Track.of(made_up.signing(("rest", 500))), [TAP])


def test_a_point_holds_the_lenders_hand_at_the_target_on_the_hosts_body():
    host = replace(WAVE, skeletons=WAVE.skeletons * np.float32(1.1))
    target, rng = (
        Pointing(gloss="me", hands=("tap",), x=(-0.1, 0.1), y=(0.2, 0.4), turn=(0, 0)),
        np.random.default_rng(0),
    )
    middles = np.array([pointing_sign(TAP, host, target, rng).skeletons[5] for _ in range(50)])
    tips = middles[:, RIGHT_HAND.start + 8]
    assert (np.abs(tips - (0, 0.3)) < 0.11).all() and (np.ptp(tips, axis=0) > 0.15).all()
    assert np.abs(shape(middles) - shape(TAP.skeletons[10])).max() < 1e-4
    assert np.abs(middles[:, MOUTH] - host.skeletons[0, MOUTH]).max() < 1e-4


@pytest.mark.parametrize("side", [np.copy, mirror])
def test_borrowed_shapes_keep_the_signs_own_movement_whichever_hand_lends_them(side):
    mixed = borrow_shapes(sampled(WAVE), side(sampled(TAP)))
    np.testing.assert_allclose(mixed[:, :, KNUCKLES], sampled(WAVE)[:, :, KNUCKLES], atol=1e-5)
    np.testing.assert_allclose(shape(mixed), shape(sampled(TAP)), atol=1e-5)
