import numpy as np
import pytest

from signserve.keypoints.sign import SignTable, find_sign
from signserve.keypoints.skeleton import BODY, ELBOWS, KNUCKLES, SHOULDERS, WRISTS
from signserve_training.augment.signer import SignerAugmentation
from signserve_training.data.lazy_signs import LazySigns
from signserve_training.data.spool import Spool
from signserve_training.papers.smote import smote
from signserve_training.papers.transforms import apply_transforms, perspective, rotate, rotate_arm, squeeze
from signserve_training.recipe import Augmentation
from tests import made_up

CORNERS = np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]])
SIGNS = [find_sign(made_up.track(kind)) for kind in ("wave", "tap", "circle")]


def lazy(signs):
    return LazySigns(list(map(Spool().keep, signs)))


def test_rotate():
    np.testing.assert_allclose(rotate(np.array([[0.9, 0.5]]), 30), [[0.5 + 0.4 * 3**0.5 / 2, 0.7]])


def test_squeeze():
    np.testing.assert_allclose(squeeze(CORNERS, 0.1, 0.15), [[0.1, 0], [0.85, 0], [0.1, 1], [0.85, 1]])


def test_perspective():
    np.testing.assert_allclose(
        perspective(CORNERS, 0.1, left=True), [[0.1, 0.1], [1, 0], [0.1, 0.9], [1, 1]], atol=1e-6
    )
    np.testing.assert_allclose(
        perspective(CORNERS, 0.1, left=False), [[0, 0], [0.9, 0.1], [0, 1], [0.9, 0.9]], atol=1e-6
    )


def test_arm_joints_turn_what_lies_beyond_them():
    skeleton, arm = np.zeros((1, 52, 2)), [SHOULDERS.start, ELBOWS.start, WRISTS.start]
    skeleton[0, arm], skeleton[0, SHOULDERS.start + 1] = [(1, 0), (2, 0), (3, 0)], (-1, 0)
    np.testing.assert_allclose(rotate_arm(skeleton, 0, [0, 90, 90])[0, arm], [(1, 0), (1, 1), (0, 1)], atol=1e-9)
    np.testing.assert_allclose(rotate_arm(skeleton, 0, [90, 0, 0])[0, arm], [(0, 1), (0, 2), (0, 3)], atol=1e-9)


@pytest.mark.parametrize(
    ("transform", "share"), [("rotate", 0.5), ("squeeze", 0.5), ("perspective", 0.5), ("arm_rotate", 0.44)]
)
def test_half_of_the_signs_are_changed_and_only_rotate_moves_hands(transform, share):
    table = SignTable(SIGNS[:1] * 400)
    before = table.evenly(4)
    moved = np.abs(apply_transforms(before, table.pictures, [transform], np.random.default_rng(0)) - before) > 1e-4
    assert moved[:, :, BODY].any((1, 2, 3)).mean() == pytest.approx(share, abs=0.07)
    assert moved[:, :, : BODY.start].any() == (transform == "rotate")


def test_smote_evens_the_classes_with_signs_between_neighbours():
    made = list(smote(lazy([*SIGNS[:2], *SIGNS[2:] * 5]), [0, 0, 1, 1, 1, 1, 1], np.random.default_rng(0)))
    assert len(made) == 3
    ends = SignTable(SIGNS[:2]).evenly(48)[:, :, KNUCKLES[1]]
    for sign, origin in made:
        shares = ((sign.skeletons[:, KNUCKLES[1]] - ends[origin]) / (ends[1 - origin] - ends[origin]))[:, 1]
        assert 0 < shares[0] < 1 and np.ptp(shares) < 1e-4


def test_the_signer_augmentation_is_seeded_and_keeps_a_sign_near_itself():
    table, rows = SignTable(SIGNS), np.arange(3).repeat(50)
    vary = SignerAugmentation(lazy(SIGNS), range(3), 16, Augmentation(strength=1.0, seated=0.5))
    varied = vary(rows, np.random.default_rng(0))
    np.testing.assert_array_equal(varied, vary(rows, np.random.default_rng(0)))
    places = np.nanmedian(varied[:, :, KNUCKLES[1]], 1).reshape(3, 50, 2)
    np.testing.assert_allclose(places.mean(1), table.evenly(16)[:, :, KNUCKLES[1]].mean(1), atol=0.12)
    assert (places.std(1) > 0.04).all() and np.isnan(varied[:, :, KNUCKLES[0]]).all()
