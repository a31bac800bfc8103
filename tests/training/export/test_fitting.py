"""The small pieces of training, each against a known answer."""

import math

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from signserve.errors import SignserveError
from signserve_training.evaluation.signs import calibration_error
from signserve_training.export.signs.clustering import average_linkage, spherical_k_means
from signserve_training.export.signs.readout import discriminant
from signserve_training.papers.schedules import step_factor
from signserve_training.recipe import Recipe, load_recipe
from signserve_training.tasks.optimisers import orthogonalise
from signserve_training.tasks.signs.sampler import Memberships
from signserve_training.tasks.signs.task import classification_loss


def test_calibration_error():
    # Four at 0.95 with three right are 0.2 off; one at 0.15 and wrong is 0.15 off.
    confidences, right = np.array([0.95] * 4 + [0.15]), np.array([True] * 3 + [False] * 2)
    assert calibration_error(confidences, right) == pytest.approx(0.8 * 0.2 + 0.2 * 0.15)


def test_the_papers_schedule():
    assert [step_factor(epoch / 100) for epoch in (0, 59, 60, 80)] == pytest.approx([1, 1, 0.1, 0.01])


@pytest.mark.parametrize("train_exits", [False, True])
def test_untrained_exits_take_no_part_in_the_loss(train_exits):
    logits = torch.tensor([[[1.0, 1]], [[3, 1]]]).log()
    loss = classification_loss(
        logits,
        torch.tensor([[1.0, 0]]),
        load_recipe("siformer-paper", [f"training.train_exits={str(train_exits).lower()}"]),
    )
    assert loss.item() == pytest.approx((math.log(2) + math.log(4 / 3)) / 2 if train_exits else math.log(4 / 3))


def test_orthogonalising_evens_the_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(torch.randn(2, 24, 8) * torch.logspace(0, 1.5, 8)))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_the_discriminant_ignores_what_varies_within_a_class():
    torch.manual_seed(0)
    classes = torch.arange(2).repeat(100)
    summaries = torch.stack([5 * torch.randn(200), classes + 0.1 * torch.randn(200)], 1)
    noisy, telling = (
        discriminant(summaries, Memberships(torch.arange(200), classes, torch.ones(200)), 1).abs().flatten()
    )
    assert telling > 10 * noisy


@pytest.mark.parametrize(
    ("recipe", "change", "cause"),
    [
        ("absent", "seed=1", "asl, asl-home, finetune, "),
        ("asl", "training.epoch=1", "training.epoch"),
        ("asl", "model.layer=1", "model.layer"),
        ("asl", "model.layers=0", "at least one"),
        ("asl", "epochs", "SECTION.OPTION=VALUE"),
        ("finetune", "model.layers=2", "comes from asl"),
        (
            "finetune",
            "training.start_from=asl-v1",
            r"asl-v1 is neither a shipped model \(asl, asl-speller, asl-tagger\)",
        ),
    ],
)
def test_a_wrong_recipe_is_explained(recipe, change, cause):
    with pytest.raises(SignserveError, match=cause):
        load_recipe(recipe, [change])


def test_clusters_find_planted_groups():
    torch.manual_seed(0)
    points = F.normalize(torch.eye(3)[[0, 1, 0, 0, 1, 2]] + 0.05 * torch.randn(6, 3))
    assert sorted(map(sorted, average_linkage(points, 0.5))) == [[0, 2, 3], [1, 4], [5]]
    assert average_linkage(points, -1) == [[0, 1, 2, 3, 4, 5]]
    assert spherical_k_means(points[[0, 2, 1, 4, 5]], 3).argmax(1).tolist() == [0, 1, 2]


def test_the_shipped_model_was_made_by_the_shipped_recipe(model):
    stored = Recipe.model_validate(model.manifest.recipe)  # which gives newer options their defaults
    assert stored.for_manifest() == load_recipe("asl-home", ["training.precision=bf16"]).for_manifest()
