from dataclasses import replace

import numpy as np
import pytest

import signserve
from signserve.errors import SignserveError
from signserve.keypoints.landmarks import HAND_PARENTS
from signserve.keypoints.sign import find_sign
from signserve.keypoints.skeleton import KNUCKLES, LEFT_HAND, RIGHT_HAND, as_points
from signserve.practice.alignment import FRAMES, sampled
from signserve.practice.animation import at_frames
from signserve.practice.references import REFERENCES
from signserve.settings import Settings
from signserve_training.data.dataset import Clip, DataSet
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.export.averaging import average_sign, mean_hand
from signserve_training.recipe import load_recipe
from tests import made_up
from tests.servers import keypoint_file
from tests.training.runs import trained_bundle


def bones(hands):
    return np.abs(hands[..., 1:] - hands[..., HAND_PARENTS])


def test_an_average_of_unlike_hands_keeps_its_bones():
    hands = as_points(np.array([made_up.hand(curl) for curl in (0, 0.4, 0.8)]))
    np.testing.assert_allclose(bones(mean_hand(hands)), bones(hands[0]), atol=1e-5)
    assert bones(hands.mean(0)).min() < 0.6 * bones(hands[0]).min()


def test_signers_who_keep_different_time_do_not_cancel_out():
    wave = sampled(find_sign(made_up.track("wave")))
    attempts = [at_frames(wave, (FRAMES - 1) * np.linspace(0, 1, FRAMES) ** pace) for pace in (1, 0.6, 1.7)]
    attempts[1][8:11, RIGHT_HAND] = np.nan
    average = average_sign(attempts, attempts[0])
    swings = [np.nanstd(each[:, KNUCKLES[1], 0]) for each in (average, wave, np.mean(attempts, 0))]
    assert swings[0] > 0.85 * swings[1] and swings[2] < 0.7 * swings[1]
    assert np.isnan(average[:, LEFT_HAND]).all() and np.isfinite(average[:, RIGHT_HAND]).all()


@pytest.mark.slow
def test_a_trained_model_shows_only_the_signs_that_three_known_people_made(tmp_path):
    signers = {"wave": "ABCA", "tap": "ABAB", "circle": [None] * 4}
    clips = [
        Clip(f"{kind}{n}", kind, lambda kind=kind, n=n: made_up.track(kind, 700 + 100 * n), signer, "train")
        for kind, names in signers.items()
        for n, signer in enumerate(names)
    ]
    clips += [replace(clip, name=f"val {clip.name}", signer="D", split="val") for clip in clips[::4]]
    recipe = load_recipe("asl", ["model.layers=1", "model.widths=[8, 16, 8]", "training.epochs=15", "training.batch=6"])
    corpus = prepare_corpus(DataSet.of(clips), recipe, Settings())
    bundle = trained_bundle(corpus, recipe, tmp_path)
    assert bundle.manifest.calibration[0].stream_min_confidence == 0.5 and "Not measured: the limits" in bundle.card
    with signserve.load(bundle.folder) as signs:
        assert signs.predict(signs.demonstration("wave")).gloss == "wave"
        assert signs.verify(keypoint_file(made_up.track("tap")), "tap").match
        for gloss in ("tap", "circle"):
            with pytest.raises(SignserveError, match="too few people"):
                signs.demonstration(gloss)
    (bundle.folder / REFERENCES).write_bytes(b"other")
    with signserve.load(bundle.folder) as signs, pytest.raises(SignserveError, match="does not match its checksum"):
        signs.demonstration("wave")
