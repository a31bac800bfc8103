"""Where a VLT's front starts: ImageNet weights for pictures, a Siformer's input layers for keypoints."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from signserve.bundles.bundle import open_bundle
from signserve.bundles.manifest import Manifest
from signserve.errors import SignserveError
from signserve_models.vlt import Vlt
from signserve_training.export.onnx_files import stored_weights


def start_front(model: Vlt, source: str) -> None:
    """For pictures, `source` is a .safetensors or .pth file of VGG11 with BatchNorm, or its Hugging Face name."""
    if model.config.input == "keypoints":
        weights = stored_weights(open_bundle(source).of_kind(Manifest))
        prefix = "parts.1.embed."
        part = model.get_submodule("front.hand")
    else:
        weights = _read(source)
        prefix = "features."
        part = model.get_submodule("front.features")
    own = part.state_dict()
    fitting = {name: weights.get(prefix + name, own[name] if "num_batches" in name else None) for name in own}
    if wrong := [name for name, weight in fitting.items() if weight is None or weight.shape != own[name].shape]:
        raise SignserveError(
            "bad_recipe", f"{source} has no {prefix}{wrong[0]} of the shape {tuple(own[wrong[0]].shape)}."
        )
    part.load_state_dict(fitting)


def _read(source: str) -> dict[str, torch.Tensor]:
    path = Path(source)
    try:
        if not path.is_file() and path.suffix not in (".safetensors", ".pth"):
            from huggingface_hub import hf_hub_download

            path = Path(hf_hub_download(source, "model.safetensors"))
        return load_file(path) if path.suffix == ".safetensors" else dict(torch.load(path, "cpu", weights_only=True))
    except Exception as error:  # the hub, safetensors and torch each have errors of their own
        raise SignserveError("bad_recipe", f"Cannot load weights from {source}: {error}") from error
