"""The ImageNet weights that the VLT paper's front starts from."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from signserve.errors import SignserveError


def read_vgg(source: str) -> dict[str, torch.Tensor]:
    """`source` is a .safetensors or .pth file of VGG11 with BatchNorm, or its Hugging Face name."""
    path = Path(source)
    try:
        if not path.is_file() and path.suffix not in (".safetensors", ".pth"):
            from huggingface_hub import hf_hub_download

            path = Path(hf_hub_download(source, "model.safetensors"))
        return load_file(path) if path.suffix == ".safetensors" else dict(torch.load(path, "cpu", weights_only=True))
    except Exception as error:  # the hub, safetensors and torch each have errors of their own
        raise SignserveError("bad_recipe", f"Cannot load weights from {source}: {error}") from error
