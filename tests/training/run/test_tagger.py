import numpy as np
import pytest
import torch

from signserve.bundles.bundle import open_bundle
from signserve.errors import SignserveError
from signserve.recognition.features.frames import frame_features, is_raised
from signserve.recognition.tagger import Tag, load_tagger
from signserve.runtime.steps import run_steps
from signserve_training.augment.scenes import Scenes
from signserve_training.data.activity_corpus import read_activity_data
from signserve_training.export.bundle_writer import Destination
from signserve_training.export.vlt.bundle import export_tagger
from signserve_training.recipe import load_recipe
from signserve_training.run.driver import fit
from signserve_training.tasks.activity.task import ActivityTask

SMALL = ['data.takes=["wlasl_extra", "signing", "talking"]', "data.scenes=960", "training.epochs=1"]


@pytest.fixture(scope="module")
def task(data):
    recipe = load_recipe("tagger", SMALL)
    return ActivityTask(read_activity_data(data, recipe.data), recipe)


def test_scenes_have_every_tag_and_rest_only_where_no_hand_is_up(task):
    skeletons, allowed = Scenes(task.corpus, task.recipe.data)(64, np.random.default_rng(0))
    certain = allowed[allowed.sum(-1) == 1].argmax(-1)
    assert allowed.any(-1).all() and (np.bincount(certain, minlength=len(Tag)) > 0.05 * len(certain)).all()
    assert (allowed[~is_raised(skeletons)] == [True, False, False, False]).all()


@pytest.mark.slow
def test_a_short_run_learns_and_its_bundle_gives_the_networks_answers_with_no_look_ahead(task, tmp_path):
    fit(task, tmp_path, tmp_path)
    export_tagger(task, Destination(tmp_path / "bundle"))
    bundle = open_bundle(tmp_path)
    scores = bundle.manifest.scores["val"]
    assert scores["signing, fluent signing"]["gesture"] + 0.2 < scores["talking, no signing"]["gesture"]
    assert "talking, no signing" in bundle.card
    (scene,), _ = Scenes(task.corpus, task.recipe.data)(1, np.random.default_rng(1))
    expected = task.model(torch.from_numpy(frame_features(scene)), torch.tensor([len(scene)])).exits[-1][0]
    stream = load_tagger(str(tmp_path)).stream()
    served = [np.exp(output.log_probs) for frame in scene for output in run_steps(stream.push(frame))]
    np.testing.assert_allclose(served, expected.softmax(-1).detach(), atol=2e-3)


def test_a_tagger_needs_people_who_do_not_sign_and_may_not_look_ahead(data):
    with pytest.raises(SignserveError, match="people who talk or idle"):
        read_activity_data(data, load_recipe("tagger", ['data.takes=["wlasl_extra"]']).data)
    with pytest.raises(SignserveError, match="look ahead"):
        load_recipe("tagger", ["model.reach=[8, 2]"])
