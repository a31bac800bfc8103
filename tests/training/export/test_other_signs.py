import json

import numpy as np
import pytest

from signserve.bundles.bundle import open_bundle
from signserve.errors import SignserveError
from signserve.keypoints.skeleton import KNUCKLES
from signserve.settings import Settings
from signserve_training.data.dataset import Clip
from signserve_training.data.samples import read_samples
from signserve_training.export.signs.card import model_card
from signserve_training.export.signs.other_signs import made_up_signs
from signserve_training.recipe import load_recipe
from tests import made_up
from tests.servers import run


def test_a_made_up_sign_has_one_signs_movement_and_anothers_hand():
    clips = [Clip(kind, kind, lambda kind=kind: made_up.track(kind)) for kind in ["wave", *["tap"] * 20]]
    signs = made_up_signs(read_samples(clips, Settings())[0], np.random.default_rng(0))
    hands = np.array([sign.skeletons[:, 21:42] for sign in signs])
    sway = np.ptp([sign.skeletons[:, KNUCKLES[1]] for sign in signs], axis=1)
    waves = sway[:, 0] > sway[:, 1]
    reach = np.linalg.norm(hands[:, :, 12] - hands[:, :, 0], axis=-1).mean(1)  # a tap's fingers are curled
    assert 0.4 < waves.mean() < 0.6 and reach[waves].mean() < 0.8 * reach[~waves].mean()


def test_a_card_says_when_its_model_cannot_decline(model):
    for card in (model_card(model.manifest), model.bundle.card):
        assert "It has no rule against them" in card and "can decline them: 9" in card


@pytest.mark.parametrize("change", ["augmentation.non_signs=0", "model.classifier=linear"])
def test_declining_needs_non_signs_and_centres(change):
    with pytest.raises(SignserveError, match="decline_others needs"):
        load_recipe("scratch", [change])


@pytest.mark.slow
def test_twenty_signs_from_scratch_decline_others_and_claim_no_name_or_licence(data, tmp_path):
    out = tmp_path / "mine"
    trained = run("train", data / "wlasl", "--recipe=scratch", "--set=data.first_glosses=20", "--out", out)
    assert trained.returncode == 0, trained.stderr
    bundle = open_bundle(out)
    assert (bundle.manifest.name, bundle.manifest.language, bundle.manifest.licence) == ("mine", "und", "Not stated.")
    assert "set to decline" in bundle.card
    assert "## Validation clips\n" in bundle.card  # too few to fit thresholds on
    scores = json.loads(run("evaluate", data / "wlasl", "--model", out, "--split=val", "--json").stdout)["all"]
    assert scores["top1"] >= 0.8 and scores["outside_declined"] >= 0.7 and scores["right_declined"] <= 0.2
