from dataclasses import replace

import numpy as np
import pytest

from signserve.bundles.manifest import FeatureSettings
from signserve.keypoints.sign import MAX_STEPS, NoSignError, SignTable, find_sign
from signserve.keypoints.skeleton import KNUCKLES
from signserve.keypoints.track import PARTS, Track
from signserve.recognition.features.signs import views
from tests import made_up


def path_of(track):
    return SignTable([find_sign(track)]).evenly(16)[0, :, KNUCKLES[1]]


def test_the_rests_are_cut_off():
    sign = find_sign(made_up.track())
    assert (sign.start_ms, sign.end_ms) == pytest.approx((300, 1267), abs=1)


@pytest.mark.parametrize("fps", [15, 60])
def test_the_frame_rate_hardly_matters(fps):
    np.testing.assert_allclose(path_of(made_up.track(fps=fps)), path_of(made_up.track()), atol=0.12)


def test_place_distance_and_the_pictures_shape_do_not_matter():
    track = made_up.track()
    moved = replace(track, points=track.points * np.float32([0.25, 0.5, 1, 1]) + np.float32(0.1), width=1200)
    np.testing.assert_allclose(path_of(moved), path_of(track), atol=1e-4)


@pytest.mark.parametrize(("lost_frames", "bridged"), [(6, True), (21, False)])
def test_only_a_short_gap_in_a_hand_is_bridged(lost_frames, bridged):
    track = made_up.track(length=2000)
    track.points[28 : 28 + lost_frames, PARTS["right_hand"]] = np.nan
    assert np.isfinite(find_sign(track).skeletons[:, KNUCKLES[1]]).all() == bridged


def test_a_gap_of_an_hour_costs_no_memory():
    frames = made_up.signing(("wave", 500)) + made_up.signing(("wave", 500), start_ms=3.6e6)
    assert len(find_sign(Track.of(frames)).skeletons) == MAX_STEPS


@pytest.mark.parametrize(("hidden", "code"), [(slice(0, 33), "no_person"), (slice(33, 75), "no_hands")])
def test_nothing_to_recognise(hidden, code):
    track = made_up.track()
    track.points[:, hidden] = np.nan
    with pytest.raises(NoSignError) as caught:
        find_sign(track)
    assert caught.value.code == code


def test_a_left_handed_signer_gives_the_same_features():
    track = made_up.track("circle")
    right, left = (views(SignTable([find_sign(each)]), FeatureSettings()) for each in (track, track.unmirrored()))
    assert right.weights.tolist() == left.weights.tolist() == [[1.0]]
    for one, other in zip(right.streams, left.streams, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-3)
