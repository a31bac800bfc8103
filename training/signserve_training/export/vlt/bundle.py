"""A trained VLT as a bundle: one ONNX file for its front, and one for each layer."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from signserve.bundles.bundle import Bundle, checksum
from signserve.bundles.manifest import VltManifest
from signserve.bundles.vlt_layer import layer_graph
from signserve.errors import SignserveError
from signserve.practice.references import REFERENCES, write_references
from signserve.recognition.alphabet import DIGITS
from signserve.recognition.speller import Speller
from signserve.recognition.tagger import Tag, Tagger
from signserve_models.vlt.local_transformer import context
from signserve_training.augment.spelling.words import letter_pairs
from signserve_training.data.hands.corpus import read_takes
from signserve_training.data.provenance import SPLITS, write_provenance
from signserve_training.evaluation.activity import served_shares
from signserve_training.evaluation.sentences import score_sentences
from signserve_training.evaluation.spelling import clip_scores, split_scores
from signserve_training.export.bundle_writer import Destination, describe
from signserve_training.export.onnx_files import round_to_half, to_onnx
from signserve_training.export.vlt.number_references import NUMBERS
from signserve_training.export.vlt.sentence_card import sentence_card
from signserve_training.export.vlt.speller_card import speller_card
from signserve_training.export.vlt.speller_references import fit_references
from signserve_training.export.vlt.tagger_card import tagger_card
from signserve_training.tasks.activity.task import ActivityTask
from signserve_training.tasks.sentences.inputs import make_batch
from signserve_training.tasks.sentences.task import SentenceTask
from signserve_training.tasks.spelling.batches import alphabets
from signserve_training.tasks.spelling.task import SpellingTask

_FRONT = "front.onnx"
# A frame needs no later layer if it is this likely.
_SURE_BLANK = 0.99
_SURE_CHARACTER = 0.9


def export_sentences(task: SentenceTask, destination: Destination) -> Bundle[VltManifest]:
    if reason := task.why_not_servable():
        raise SignserveError("cannot_export", f"This model cannot be exported: {reason}.")
    corpus, recipe = task.corpus, task.recipe
    fields = {
        "glosses": corpus.glosses,
        "vocabularies": corpus.vocabularies,
        "input": recipe.model.input,
        "side": recipe.data.side,
        "exit_confidence": _SURE_BLANK if recipe.losses.exits else None,
        "data": {split: {"sentences": len(corpus.split(split))} for split in ("train", "val", "test")},
    }
    example = make_batch([corpus.sentences[0].content], recipe).frames[[0, 0, 0]]
    manifest, files = _converted(task, example, fields, {SPLITS: write_provenance(corpus.clips)})
    with destination.writing(files) as draft:
        served = Bundle(draft, manifest)
        scores = {split: score_sentences(served, split, some).scores for split, some in corpus.scored().items()}
        manifest = manifest.model_copy(update={"scores": scores})
        describe(draft, manifest, sentence_card(manifest))
    return Bundle(destination.folder, manifest)


def export_speller(task: SpellingTask, data: Path, destination: Destination) -> Bundle[VltManifest]:
    options = task.recipe.data
    characters = "".join(alphabets(task.hands))
    glosses = [*characters, *(NUMBERS if task.hands.has_numbers else ())]
    files = {REFERENCES: write_references(found)} if (found := fit_references(task.hands, glosses)) else {}
    pairs = letter_pairs(characters.rstrip(DIGITS))
    fields = {"glosses": glosses, "exit_confidence": _SURE_CHARACTER, "letter_pairs": pairs}
    manifest, files = _converted(task, task.example, fields, files)
    with destination.writing(files) as draft:
        speller = Speller(Bundle(draft, manifest))
        scores = {split: split_scores(speller, task.corpus, split, early_exit=True) for split in ("val", "test")}
        if options.fluent and (fluent := data / options.fluent).is_dir():
            scores[f"{fluent.name} (fluent)"] = {"recordings": clip_scores(speller, read_takes(fluent, options), True)}
        manifest = manifest.model_copy(update={"scores": {split: found for split, found in scores.items() if found}})
        describe(draft, manifest, speller_card(manifest))
    return Bundle(destination.folder, manifest)


def export_tagger(task: ActivityTask, destination: Destination) -> Bundle[VltManifest]:
    manifest, files = _converted(task, task.example, {"glosses": [tag.name.lower() for tag in Tag]}, {})
    with destination.writing(files) as draft:
        tagger = Tagger(Bundle(draft, manifest))
        scores = {split: rows for split in ("val", "test") if (rows := served_shares(tagger, task.corpus, split))}
        manifest = manifest.model_copy(update={"scores": scores})
        describe(draft, manifest, tagger_card(manifest))
    return Bundle(destination.folder, manifest)


@torch.no_grad()
def _converted(
    task: SentenceTask | SpellingTask | ActivityTask, example: Tensor, fields: dict[str, Any], files: dict[str, bytes]
) -> tuple[VltManifest, dict[str, bytes]]:
    """`example` is the front's input for three frames. `fields` and `files` are the task's own part of the bundle."""
    model, recipe = task.model, task.recipe
    round_to_half(model.eval())
    reach = context(model.config, model.window)
    assert reach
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
    files = files | {_FRONT: to_onnx(model.front, lambda m, x: m(x[0])[:1], [example], ["frames"], ["features"])}
    for name, layer, norm in zip(layers, model.layers, model.norms, strict=True):
        weights = nn.ModuleDict({"layer": layer, "norm": norm, "classifier": model.classifier}).state_dict()
        files[name] = layer_graph({key: tensor.numpy() for key, tensor in weights.items()}, manifest.attention)
    return manifest.model_copy(update={"checksums": {name: checksum(each) for name, each in files.items()}}), files
