"""Fine-tuning: a Siformer starts from a bundle, its base, and its run keeps what an export will need of that."""

from typing import Self

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor
from torch.nn import functional as F

from signserve.bundles.bundle import Bundle, open_bundle
from signserve.bundles.manifest import Calibration, Exits, Manifest, NonSigns
from signserve.errors import SignserveError
from signserve_training.tasks.signs.sampler import Sampler
from signserve_training.tasks.signs.task import SignTask
from signserve_training.tasks.start_weights import stored_weights


class Base(BaseModel):
    """Its classes' centres, which a fine-tuned model keeps in order to decline them, and parts of its manifest."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    centres: Tensor = Field(exclude=True)  # a checkpoint stores them among its tensors
    non_sign_classes: int
    non_signs: NonSigns
    outside_weight: float
    temperatures: list[float]
    exits: Exits
    calibration: list[Calibration]

    @classmethod
    def of(cls, bundle: Bundle[Manifest]) -> Self:
        return cls.model_validate({**dict(bundle.manifest), "centres": stored_weights(bundle)["centres"]})


@torch.no_grad()
def start_from(name_or_folder: str, task: SignTask) -> Base:
    """Takes a bundle's encoders, and starts each new class where its clips already lie."""
    bundle = open_bundle(name_or_folder).of_kind(Manifest)
    if bundle.manifest.classifier is None:
        raise SignserveError("bad_recipe", f"{name_or_folder} has a linear classifier; start_from needs a cosine one.")
    missing = task.model.load_state_dict(stored_weights(bundle), strict=False).missing_keys
    if lost := [key for key in missing if not key.endswith(("num_batches_tracked", "classifier.directions"))]:
        raise SignserveError("damaged_bundle", f"{name_or_folder} lacks the weights {lost[0]}. Export it again.")
    sampler = Sampler(task.corpus.thinned(), task.recipe)
    members = sampler.memberships()
    directions = F.normalize(torch.stack([members.means(v) for v in task.votes(sampler.signs)]), dim=-1)
    task.model.get_parameter("classifier.directions")[:, : members.classes.max() + 1].copy_(directions)
    return Base.of(bundle)
