"""A trained speller as a bundle: one ONNX file for its front, and one for each layer."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from signserve.bundles.bundle import CARD, MANIFEST, Bundle, checksum
from signserve.bundles.manifest import SpellerManifest
from signserve.files import write_atomically
from signserve.practice.references import REFERENCES, write_references
from signserve_models.vlt import Vlt
from signserve_models.vlt.local_transformer import context
from signserve_training.data.hands.corpus import Hands
from signserve_training.export.bundle_writer import writing_bundle
from signserve_training.export.onnx_files import VltFront, to_onnx
from signserve_training.export.vlt.speller_card import speller_card
from signserve_training.export.vlt.speller_references import fit_references
from signserve_training.recipe import SpellerRecipe
from signserve_training.tasks.spelling.batches import alphabets, sequence_features

_FRONT = "front.onnx"
_EXIT_CONFIDENCE = 0.9


class _Layer(nn.Module):
    """Windows of (streams, frames, width), and their masks, to the next input and the logits of one frame of each."""

    def __init__(self, model: Vlt, index: int, frame: int) -> None:
        super().__init__()
        self.layer = model.layers[index]
        self.norm = model.norms[index]
        self.classifier = model.classifier
        self.frame = frame

    def forward(self, state: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        x = self.layer(*state)[:, self.frame]
        return x, self.classifier(self.norm(x))


@torch.no_grad()
def export(
    model: Vlt,
    recipe: SpellerRecipe,
    hands: Hands,
    score: Callable[[Bundle[SpellerManifest]], dict[str, Any]],
    folder: Path,
) -> Bundle[SpellerManifest]:
    """`score` is given the bundle, so that the card's figures are those of the served files."""
    reach = context(model.config, model.window)
    assert reach, "the recipe requires it"
    back, ahead = reach
    sample = torch.from_numpy(sequence_features(np.zeros((1, 3, 21, 2), np.float32))[0])
    files = {_FRONT: to_onnx(VltFront(model).eval(), [sample], ["hands"], ["features"])}
    window = [torch.zeros(3, back + ahead + 1, model.config.width), torch.ones(3, back + ahead + 1, dtype=torch.bool)]
    for index in range(model.config.layers):
        layer = _Layer(model, index, back).eval()
        files[f"layer{index + 1}.onnx"] = to_onnx(layer, window, ["x", "mask"], ["next_x", "logits"])
    layers = list(files)[1:]
    characters = "".join(alphabets(hands))
    if references := fit_references(hands, characters):
        files[REFERENCES] = write_references(references)
    manifest = SpellerManifest(
        **recipe.model_dump(include={"name", "language", "licence"}),
        glosses=list(characters),
        fps=recipe.data.fps,
        front=_FRONT,
        layers=layers,
        back=back,
        ahead=ahead,
        exit_confidence=_EXIT_CONFIDENCE,
        checksums={name: checksum(content) for name, content in files.items()},
        recipe=recipe.for_manifest(),
    )
    with writing_bundle(folder) as draft:
        for name, content in files.items():
            write_atomically(draft / name, content)
        manifest = manifest.model_copy(update={"scores": score(Bundle(draft, manifest))})
        write_atomically(draft / MANIFEST, manifest.model_dump_json().encode() + b"\n")
        write_atomically(draft / CARD, speller_card(manifest).encode())
    return Bundle(folder, manifest)
