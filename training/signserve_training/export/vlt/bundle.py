"""A trained VLT as a bundle: one ONNX file for its front, and one for each layer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from signserve.bundles.bundle import CARD, MANIFEST, Bundle, checksum
from signserve.bundles.manifest import SentenceManifest
from signserve.errors import SignserveError
from signserve.files import write_atomically
from signserve_models.vlt import Vlt
from signserve_models.vlt.local_transformer import context
from signserve_training.data.provenance import SPLITS, write_provenance
from signserve_training.data.sentence_corpus import SentenceCorpus
from signserve_training.export.bundle_writer import writing_bundle
from signserve_training.export.onnx_files import VltFront, to_onnx
from signserve_training.export.vlt.sentence_card import sentence_card
from signserve_training.recipe import SentenceRecipe
from signserve_training.tasks.sentences.inputs import make_batch

_FRONT = "front.onnx"
_SURE_BLANK = 0.99


class _Layer(nn.Module):
    """(frames, width) to the next layer's input and this layer's logits."""

    def __init__(self, model: Vlt, index: int) -> None:
        super().__init__()
        self.layer = model.layers[index]
        self.norm = model.norms[index]
        self.classifier = model.classifier

    def forward(self, state: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        x = self.layer(state[0][None], torch.ones_like(state[0][None, :, 0], dtype=torch.bool))[0]
        return x, self.classifier(self.norm(x))


def why_not_servable(model: Vlt) -> str | None:
    """Why the model, which can be trained and scored for comparison, cannot be served."""
    if model.config.input == "rgb" and model.config.spatial == "heatmaps":
        return "it needs heatmaps as well as pictures"
    return None if context(model.config, model.window) else "its attention has no bound, so it cannot stream"


@torch.no_grad()
def export(
    model: Vlt, corpus: SentenceCorpus, recipe: SentenceRecipe, scores: dict[str, Any], folder: Path
) -> Bundle[SentenceManifest]:
    reach = context(model.config, model.window)
    if why_not_servable(model) or not reach:
        raise SignserveError("cannot_export", f"This model cannot be exported: {why_not_servable(model)}.")
    frames = make_batch([corpus.sentences[0].content], recipe).frames[[0, 0, 0]]
    files = {_FRONT: to_onnx(VltFront(model).eval(), [frames], ["frames"], ["features"])}
    for index in range(model.config.layers):
        example = [torch.zeros(7, model.config.width)]
        files[f"layer{index + 1}.onnx"] = to_onnx(_Layer(model, index).eval(), example, ["x"], ["next_x", "logits"])
    layers = list(files)[1:]
    files[SPLITS] = write_provenance(corpus.clips)
    manifest = SentenceManifest(
        **recipe.model_dump(include={"name", "language", "licence"}),
        glosses=corpus.glosses,
        vocabularies=corpus.vocabularies,
        input=model.config.input,
        fps=recipe.data.fps,
        side=recipe.data.side,
        window=model.window,
        front=_FRONT,
        layers=layers,
        back=reach[0],
        ahead=reach[1],
        exit_blank=_SURE_BLANK if recipe.losses.exits else None,
        checksums={name: checksum(content) for name, content in files.items()},
        recipe=recipe.for_manifest(),
        data={split: {"sentences": len(corpus.split(split))} for split in ("train", "val", "test")},
        scores=scores,
    )
    files |= {MANIFEST: manifest.model_dump_json().encode() + b"\n", CARD: sentence_card(manifest).encode()}
    with writing_bundle(folder) as draft:
        for name, content in files.items():
            write_atomically(draft / name, content)
    return Bundle(folder, manifest)
