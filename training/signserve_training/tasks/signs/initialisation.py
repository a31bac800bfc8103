"""Builds the network that a recipe asks for: new, or from a bundle's weights."""

import torch
from torch.nn import functional as F

from signserve.bundles.bundle import open_bundle
from signserve.bundles.manifest import Manifest
from signserve.errors import SignserveError
from signserve.keypoints.sign import SignTable
from signserve.recognition.features.signs import views
from signserve_models.siformer import Siformer
from signserve_training.data.sign_corpus import Corpus
from signserve_training.export.onnx_files import stored_weights
from signserve_training.recipe import Recipe
from signserve_training.tasks.signs.sampler import Sampler, class_count
from signserve_training.tasks.signs.votes import votes_on


def new_model(recipe: Recipe, corpus: Corpus) -> Siformer:
    torch.manual_seed(recipe.seed)
    inputs = [x.shape[-1] for x in views(SignTable([corpus.samples[0].sign]), recipe.features).streams]
    try:
        return Siformer(inputs, recipe.features.frames, class_count(corpus, recipe), recipe.model)
    except ValueError as error:
        raise SignserveError("bad_recipe", f"In the recipe's [model], {error}.") from error


@torch.no_grad()
def start_from(name_or_folder: str, model: Siformer, recipe: Recipe, sampler: Sampler) -> None:
    """Takes a bundle's encoders, and starts each new class where its clips already lie."""
    bundle = open_bundle(name_or_folder).of_kind(Manifest)
    if bundle.manifest.classifier is None:
        raise SignserveError("bad_recipe", f"{name_or_folder} has a linear classifier; start_from needs a cosine one.")
    missing = model.load_state_dict(stored_weights(bundle), strict=False).missing_keys
    if lost := [key for key in missing if not key.endswith(("num_batches_tracked", "classifier.directions"))]:
        raise SignserveError("damaged_bundle", f"{name_or_folder} lacks the weights {lost[0]}. Export it again.")
    members = sampler.memberships()
    votes = votes_on(model, sampler.signs, recipe.features)
    model.get_parameter("classifier.directions")[:, : members.classes.max() + 1].copy_(
        F.normalize(torch.stack([members.means(v) for v in votes]), dim=-1)
    )
