"""From a trained network to a bundle: fitted, converted, calibrated, measured and described."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from signserve.files import write_atomically
from signserve.recognition.bundle import CARD, MANIFEST, Bundle, checksum, open_bundle
from signserve.recognition.manifest import Calibration, Exits, Manifest
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve_models.siformer import Siformer
from signserve_training.core.bundle_writer import writing_bundle
from signserve_training.core.onnx_files import round_to_half, stored_weights
from signserve_training.core.progress import console
from signserve_training.core.recipe import Recipe
from signserve_training.isolated.calibration import calibrate, fit_temperature
from signserve_training.isolated.card import model_card
from signserve_training.isolated.corpus import Corpus
from signserve_training.isolated.evaluation import evaluate
from signserve_training.isolated.exit_thresholds import fit_thresholds
from signserve_training.isolated.onnx_graphs import CLASSIFIER, DECODER, export_classifier, export_layers
from signserve_training.isolated.readout import fit_centres, fit_readouts
from signserve_training.isolated.sampler import Sampler
from signserve_training.isolated.votes import votes_on

MIN_CLIPS_TO_CALIBRATE = 50
MIN_CLIPS_FOR_A_READOUT = 3000  # with fewer, a fine-tuned model keeps the readout that it started with


def export(model: Siformer, corpus: Corpus, sampler: Sampler, recipe: Recipe, folder: Path) -> Bundle[Manifest]:
    base = open_bundle(recipe.training.start_from).of_kind(Manifest) if recipe.training.start_from else None
    if len(sampler.signs) >= MIN_CLIPS_FOR_A_READOUT:
        base = None
    round_to_half(model.eval())
    classes: list[int | None] = [gloss for gloss, _ in corpus.classes]
    files = {}
    if recipe.model.classifier == "cosine":
        console.print("Fitting the readout")
        centres = _fit(model, sampler, recipe, base)
        classes += [None] * (len(centres) - len(classes))
        files[CLASSIFIER] = export_classifier(centres, recipe.model.scale)
    console.print("Converting to ONNX")
    files |= export_layers(model, sampler.augmented(np.arange(2), np.random.default_rng(0)))
    manifest = _describe(model, corpus, recipe, classes, files, base)
    with writing_bundle(folder) as draft:
        for name, content in files.items():
            write_atomically(draft / name, content)
        if len(corpus.split("val")) >= MIN_CLIPS_TO_CALIBRATE:
            console.print("Calibrating")
            manifest = _calibrated(Bundle(draft, manifest), corpus, recipe)
        manifest = manifest.model_copy(update={"scores": _scores(Bundle(draft, manifest), corpus)})
        write_atomically(draft / MANIFEST, manifest.model_dump_json().encode() + b"\n")
        write_atomically(draft / CARD, model_card(manifest).encode())
    return open_bundle(folder).of_kind(Manifest)


@torch.no_grad()
def _fit(model: Siformer, sampler: Sampler, recipe: Recipe, base: Bundle[Manifest] | None) -> Tensor:
    """The classes' centres. Those of the `base` model follow, as signs to decline, but for any like the new ones."""
    members = sampler.memberships()
    votes = votes_on(model, sampler.signs, recipe.features)
    if base is None:
        rng = np.random.default_rng(recipe.seed)
        count = len(sampler.signs)
        varied = [
            model.votes(sampler.augmented(rows, rng)) for rows in np.array_split(np.arange(count), count // 256 + 1)
        ]
        fit_readouts(model, votes, torch.cat(varied, 1), members)
        round_to_half(model)
        return fit_centres(model, votes, members)
    centres = fit_centres(model, votes, members)
    others = stored_weights(base)["centres"]
    return torch.cat([centres, others[(others @ centres.T).amax(1) < recipe.teaching.same_sign]])


def _describe(
    model: Siformer,
    corpus: Corpus,
    recipe: Recipe,
    classes: list[int | None],
    files: dict[str, bytes],
    base: Bundle[Manifest] | None,
) -> Manifest:
    thresholds = base.manifest.exits.confidence if base else [0.5] * (model.depth - 1)
    data = {
        split: {"clips": len({s.clip.name for s in samples}), "signers": len({s.clip.signer for s in samples} - {None})}
        for split in ("train", "val", "test")
        if (samples := corpus.split(split))
    }
    return Manifest(
        name=recipe.name,
        language=recipe.language,
        licence=recipe.licence,
        glosses=corpus.glosses,
        classes=classes,
        vocabularies=corpus.vocabularies,
        features=recipe.features,
        layers=[name for name in files if name.startswith("layer")],
        decoder=DECODER if DECODER in files else None,
        classifier=CLASSIFIER if CLASSIFIER in files else None,
        scale=recipe.model.scale,
        temperatures=base.manifest.temperatures if base else [1.0] * model.depth,
        exits=Exits(auto=recipe.exits.auto, confidence=thresholds, patience=recipe.exits.patience),
        calibration=base.manifest.calibration if base else [Calibration(size=len(corpus.glosses))],
        teaching=recipe.teaching,
        checksums={name: checksum(content) for name, content in files.items()},
        recipe=recipe.for_manifest(),
        data=data,
    )


def _calibrated(bundle: Bundle[Manifest], corpus: Corpus, recipe: Recipe) -> Manifest:
    model = Recogniser(bundle)
    samples = corpus.split("val")
    layers = model.every_layer(model.prepare([sample.sign for sample in samples]))
    temperatures = [fit_temperature(bundle.manifest, samples, outputs) for outputs in layers]
    manifest = bundle.manifest.model_copy(update={"temperatures": temperatures})
    manifest = manifest.model_copy(update={"calibration": calibrate(model, manifest, samples, recipe.seed)})
    thresholds = fit_thresholds(layers, Scorer(manifest, manifest.glosses), recipe.exits.budget)
    return manifest.model_copy(update={"exits": manifest.exits.model_copy(update={"confidence": thresholds})})


def _scores(bundle: Bundle[Manifest], corpus: Corpus) -> dict[str, Any]:
    model = Recogniser(bundle)
    return {
        split: evaluate(model, samples, [skip.clip.gloss for skip in corpus.skipped if skip.clip.split == split])
        for split in ("val", "test")
        if (samples := corpus.split(split))
    }
