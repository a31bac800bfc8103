"""A trained VLT as a bundle: one ONNX file for its front, and one for each layer."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from signserve.bundles.bundle import CARD, MANIFEST, Bundle, checksum
from signserve.bundles.manifest import VltManifest
from signserve.bundles.vlt_layer import layer_graph
from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve_models.vlt import Vlt
from signserve_models.vlt.local_transformer import context
from signserve_training.export.bundle_writer import writing_bundle
from signserve_training.export.onnx_files import to_onnx
from signserve_training.export.vlt.sentence_card import sentence_card
from signserve_training.export.vlt.speller_card import speller_card
from signserve_training.recipe import SentenceRecipe, SpellerRecipe

_FRONT = "front.onnx"


class _Front(nn.Module):
    def __init__(self, model: Vlt) -> None:
        super().__init__()
        self.front = model.front

    def forward(self, state: Sequence[Tensor]) -> tuple[Tensor]:
        return (self.front(state[0])[0],)


def why_not_servable(model: Vlt) -> str | None:
    """Such a model can still be trained and scored, for comparison."""
    if model.config.input == "rgb" and model.config.spatial == "heatmaps":
        return "it needs heatmaps as well as pictures"
    return None if context(model.config, model.window) else "its attention has no bound, so it cannot stream"


@torch.no_grad()
def export_vlt(
    model: Vlt,
    recipe: SentenceRecipe | SpellerRecipe,
    folder: Path,
    *,
    example: Tensor,
    fields: Mapping[str, Any],
    files: Mapping[str, bytes],
    score: Callable[[Bundle[VltManifest]], dict[str, Any]],
) -> Bundle[VltManifest]:
    """`example` is the front's input for three frames. `fields` and `files` are the task's own part of the bundle.

    `score` is given the bundle, so that the card's figures are those of the served files.
    """
    reach = context(model.config, model.window)
    if why_not_servable(model) or not reach:
        raise SignserveError("cannot_export", f"This model cannot be exported: {why_not_servable(model)}.")
    layers = [f"layer{number}.onnx" for number in range(1, model.config.layers + 1)]
    manifest = VltManifest(
        **recipe.model_dump(include={"task", "name", "language", "licence"}),
        **fields,
        fps=recipe.data.fps,
        window=model.window,
        front=_FRONT,
        layers=layers,
        back=reach[0],
        ahead=reach[1],
        kernel=model.config.convolution or 1,
        checksums=dict.fromkeys([_FRONT, *layers], ""),
        recipe=recipe.for_manifest(),
    )
    files = {_FRONT: to_onnx(_Front(model).eval(), [example], ["frames"], ["features"]), **files}
    for name, layer, norm in zip(layers, model.layers, model.norms, strict=True):
        weights = nn.ModuleDict({"layer": layer, "norm": norm, "classifier": model.classifier}).state_dict()
        files[name] = layer_graph({key: tensor.numpy() for key, tensor in weights.items()}, manifest.attention)
    manifest = manifest.model_copy(update={"checksums": {name: checksum(each) for name, each in files.items()}})
    with writing_bundle(folder) as draft:
        for name, content in files.items():
            write_atomically(draft / name, content)
        manifest = manifest.model_copy(update={"scores": score(Bundle(draft, manifest))})
        card = speller_card(manifest) if manifest.task == "spelling" else sentence_card(manifest)
        write_atomically(draft / MANIFEST, manifest.model_dump_json().encode() + b"\n")
        write_atomically(draft / CARD, card.encode())
    return Bundle(folder, manifest)
