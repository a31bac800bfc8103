"""The weights that a run starts from."""

import onnx
import torch
from torch import Tensor

from signserve.bundles.bundle import Bundle, open_bundle
from signserve.bundles.manifest import Manifest
from signserve.errors import SignserveError
from signserve.runtime.graphs import weights_of
from signserve_models.vlt.model import Vlt
from signserve_training.papers.imagenet import read_vgg


def stored_weights(bundle: Bundle[Manifest]) -> dict[str, Tensor]:
    """A bundle's weights by their names in a `Siformer`, and its `centres`."""
    weights = {}
    for name in bundle.manifest.networks:
        for key, array in weights_of(onnx.load_from_string(bundle.read(name)).graph).items():
            tensor = torch.tensor(array)
            weights[key.removeprefix("model.")] = tensor.float() if tensor.is_floating_point() else tensor
    return weights


def start_front(model: Vlt, source: str) -> None:
    """A VLT's front starts from a Siformer's input layers for keypoints, and from ImageNet for pictures."""
    if model.config.input == "keypoints":
        weights = stored_weights(open_bundle(source).of_kind(Manifest))
        prefix, part = "parts.1.embed.", model.get_submodule("front.hand")
    else:
        weights = read_vgg(source)
        prefix, part = "features.", model.get_submodule("front.features")
    own = part.state_dict()
    fitting = {name: weights.get(prefix + name, own[name] if "num_batches" in name else None) for name in own}
    if wrong := [name for name, weight in fitting.items() if weight is None or weight.shape != own[name].shape]:
        shape = tuple(own[wrong[0]].shape)
        raise SignserveError("bad_recipe", f"{source} has no {prefix}{wrong[0]} of the shape {shape}.")
    part.load_state_dict(fitting)
