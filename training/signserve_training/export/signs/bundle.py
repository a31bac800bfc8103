"""From a trained network to a bundle: fitted, converted, calibrated, measured and described."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from signserve.bundles.bundle import CARD, MANIFEST, Bundle, checksum, open_bundle
from signserve.bundles.manifest import Calibration, Exits, Manifest, NonSigns
from signserve.files import write_atomically
from signserve.practice.references import REFERENCES, write_references
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.runtime.network import CPU
from signserve_models.siformer import Siformer
from signserve_training.console import console
from signserve_training.data.provenance import SPLITS, write_provenance
from signserve_training.data.sign_corpus import Corpus
from signserve_training.evaluation.signs import bundle_scores
from signserve_training.export.bundle_writer import writing_bundle
from signserve_training.export.onnx_files import round_to_half
from signserve_training.export.signs.calibration import MIN_CLIPS_TO_CALIBRATE, calibrate, every_layer, fit_temperature
from signserve_training.export.signs.card import model_card
from signserve_training.export.signs.centres import Centres, fit_centres
from signserve_training.export.signs.exit_thresholds import fit_thresholds
from signserve_training.export.signs.onnx_graphs import CLASSIFIER, DECODER, export_classifier, export_layers
from signserve_training.export.signs.other_signs import declining, fit_floor, made_up_signs
from signserve_training.export.signs.references import fit_references
from signserve_training.recipe import Readout, Recipe
from signserve_training.tasks.signs.sampler import Sampler, class_count

MIN_CLIPS_FOR_A_READOUT = 3000  # with fewer, a fine-tuned model keeps the readout that it started with
_USUAL_ZIPF = 4.5  # for a word that the lexicon lacks
_MAX_ZIPF = 5.5  # commoner English words, such as "to", are not signed more often


def export(model: Siformer, corpus: Corpus, recipe: Recipe, folder: Path) -> Bundle[Manifest]:
    some = corpus.thinned()
    sampler = Sampler(some, recipe)
    base = open_bundle(recipe.training.start_from).of_kind(Manifest) if recipe.training.start_from else None
    if len(sampler.signs) >= MIN_CLIPS_FOR_A_READOUT:
        base = None
    round_to_half(model.eval())
    centres = Centres(torch.zeros(0), list(range(len(corpus.classes))), 0)
    files = {}
    if recipe.model.classifier == "cosine":
        console.print("Fitting the readout")
        centres = fit_centres(model, sampler, recipe, base)
        files[CLASSIFIER] = export_classifier(centres.vectors, recipe.model.scale)
    elif kinds := class_count(corpus, recipe) - len(corpus.classes):
        centres = Centres(centres.vectors, centres.signs + [None] * kinds, kinds)
    console.print("Converting to ONNX")
    files |= export_layers(model, sampler.augmented(np.arange(2), np.random.default_rng(0)))
    files[SPLITS] = write_provenance(corpus.clips)
    manifest = _describe(model, corpus, recipe, centres, files, base)
    with writing_bundle(folder) as draft:
        for name, content in files.items():
            write_atomically(draft / name, content)
        manifest = _calibrated(Bundle(draft, manifest), some, recipe)
        served = SignModel(Bundle(draft, manifest), CPU)
        manifest = manifest.model_copy(update={"scores": bundle_scores(served, corpus)})
        if served.can_be_taught and (references := fit_references(served, some, recipe.data)):
            write_atomically(draft / REFERENCES, content := write_references(references))
            manifest = manifest.model_copy(update={"checksums": manifest.checksums | {REFERENCES: checksum(content)}})
        write_atomically(draft / MANIFEST, manifest.model_dump_json().encode() + b"\n")
        write_atomically(draft / CARD, model_card(manifest).encode())
    return open_bundle(folder).of_kind(Manifest)


def _describe(
    model: Siformer,
    corpus: Corpus,
    recipe: Recipe,
    centres: Centres,
    files: dict[str, bytes],
    base: Bundle[Manifest] | None,
) -> Manifest:
    thresholds = base.manifest.exits.confidence if base else [0.5] * (model.depth - 1)
    non_signs = base.manifest.non_signs if base else recipe.readout.non_signs
    number = {gloss: n for n, gloss in enumerate(corpus.glosses)}
    return Manifest(
        name=recipe.name,
        language=recipe.language,
        licence=recipe.licence,
        glosses=corpus.glosses,
        signs=[[number[word] for word in words] for words in corpus.classes.values()],
        priors=_priors(corpus, recipe.readout),
        classes=centres.signs,
        non_sign_classes=centres.non_signs,
        non_signs=non_signs if CLASSIFIER in files else NonSigns(floor=0, slope=1),
        outside_weight=base.manifest.outside_weight if base else recipe.readout.outside_weight,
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
        data=_data_summary(corpus),
    )


def _data_summary(corpus: Corpus) -> dict[str, Any]:
    """Named as the scores are."""
    groups = defaultdict(list)
    for clip in corpus.clips:
        groups[
            f"{clip.split}" if clip.dataset == corpus.samples[0].clip.dataset else f"{clip.split} {clip.dataset}"
        ].append(clip)
    return {
        name: {"clips": len({clip.name for clip in clips}), "signers": len({clip.signer for clip in clips} - {None})}
        for name, clips in sorted(groups.items())
    }


def _priors(corpus: Corpus, options: Readout) -> list[float]:
    """By each sign's commonest word."""
    lexicon = corpus.lexicon
    if not lexicon.zipf:
        return []
    listed = {gloss for glosses in lexicon.vocabularies.values() for gloss in glosses}
    log_priors = np.array(
        [
            options.per_zipf * min(lexicon.zipf.get(words[0], _USUAL_ZIPF), _MAX_ZIPF)
            + options.listed * bool(listed.intersection(words))
            for words in corpus.classes.values()
        ]
    )
    return [float(f"{prior:.3g}") for prior in np.exp(log_priors - log_priors.max())]


def _calibrated(bundle: Bundle[Manifest], corpus: Corpus, recipe: Recipe) -> Manifest:
    """With few validation clips, only what needs none is fitted."""
    model = Recogniser(bundle)
    manifest = bundle.manifest
    samples = corpus.split("val")
    layers = every_layer(model, (sample.sign for sample in samples)) if len(samples) >= MIN_CLIPS_TO_CALIBRATE else []
    if layers:
        console.print("Calibrating")
        temperatures = [fit_temperature(manifest, samples, outputs) for outputs in layers]
        manifest = manifest.model_copy(update={"temperatures": temperatures})
    if share := recipe.readout.decline_others:
        others = made_up_signs(corpus.split("train"), np.random.default_rng(recipe.seed))
        manifest = fit_floor(model, manifest, others, share)
    calibration = manifest.calibration
    if layers:
        thresholds = fit_thresholds(layers, Scorer(manifest, manifest.glosses), recipe.exits.budget)
        manifest = manifest.model_copy(update={"exits": manifest.exits.model_copy(update={"confidence": thresholds})})
        served = SignModel(Bundle(bundle.folder, manifest), CPU)
        calibration = calibrate(served, samples, corpus.non_sign_tracks("val"), recipe.seed)
    if share:  # smaller vocabularies were tried with real signs from outside
        calibration = [*calibration[:-1], declining(calibration[-1])]
    return manifest.model_copy(update={"calibration": calibration})
