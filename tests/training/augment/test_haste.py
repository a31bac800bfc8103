"""Signs that are cut short, made with one hand, or seen in few frames."""

import numpy as np
import torch

from signserve.keypoints.sign import SignTable, find_sign
from signserve.keypoints.skeleton import KNUCKLES, LEFT_HAND, RIGHT_HAND, WRISTS, as_points, mirror
from signserve_training.augment.haste import (
    from_few_frames,
    keep_leading_hand,
    short_moments,
)
from signserve_training.tasks.signs.sampler import _mixed_up
from tests import made_up


def sampled(kind):
    return SignTable([find_sign(made_up.track(kind))]).evenly(16)


def test_a_short_sign_is_a_quarter_to_a_half_of_the_stroke():
    moments = short_moments(2000, 16, np.random.default_rng(0))
    lengths = np.ptp(moments, axis=1) * 16 / 15
    assert moments.min() >= 0.15 and moments.max() <= 0.85 and (np.diff(moments) > 0).all()
    assert 0.25 <= lengths.min() < 0.26 and 0.54 < lengths.max() <= 0.55


def test_the_hand_that_is_kept_is_the_leading_one_on_either_side():
    both = sampled("wave")
    both[:, :, LEFT_HAND] = made_up.hand() + np.array([0.3, 0.7])
    skeletons = np.concatenate([both, mirror(both), both])
    keep_leading_hand(skeletons, np.array([True, True, False]))
    for points in (KNUCKLES, WRISTS):
        assert np.isfinite(skeletons[:, :, points]).all((1, 3)).tolist() == [[False, True], [True, False], [True, True]]
    np.testing.assert_array_equal(skeletons[0, :, RIGHT_HAND], both[0, :, RIGHT_HAND])


def test_mixup_blends_inputs_and_targets_alike_and_keeps_most_of_each_row():
    inputs, targets = _mixed_up([torch.eye(50)[..., None], torch.eye(50)], 0.5, np.random.default_rng(0))
    assert torch.equal(inputs[..., 0], targets) and 0.5 <= targets.diag().min() < 0.7
    torch.testing.assert_close(targets.sum(1), torch.ones(50))


def test_few_frames_join_real_frames_with_straight_lines():
    points = as_points(sampled("circle").repeat(200, 0))
    sparse = from_few_frames(points, np.random.default_rng(0))
    own, path = points[..., KNUCKLES[1]], sparse[..., KNUCKLES[1]]
    is_real = np.abs(path - own) < 1e-6
    assert is_real.sum(1).min() >= 4 and np.median(is_real.sum(1)) < 10
    assert np.abs(np.diff(path, 2))[~is_real[:, 1:-1]].max() < 1e-5
    assert np.isnan(sparse[..., LEFT_HAND]).all()
