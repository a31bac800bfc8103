"""From a trained network to a bundle: fitted, converted, calibrated, measured and described."""

from typing import Any

import numpy as np
import torch

from signserve.bundles.bundle import Bundle, checksum
from signserve.bundles.manifest import Calibration, Exits, Manifest, NonSigns
from signserve.files import write_atomically
from signserve.practice.references import REFERENCES, write_references
from signserve.recognition.sign_model import SignModel
from signserve.recognition.tagger import Tagger
from signserve.runtime.network import CPU
from signserve_training.console import console
from signserve_training.data.provenance import SPLITS, write_provenance
from signserve_training.data.sign_corpus import Corpus
from signserve_training.evaluation.signs import bundle_scores, outcomes
from signserve_training.evaluation.wrong_answers import wrong_answer_table
from signserve_training.export.bundle_writer import Destination, describe
from signserve_training.export.onnx_files import round_to_half
from signserve_training.export.signs.calibration import calibrate
from signserve_training.export.signs.card import model_card
from signserve_training.export.signs.centres import Centres, fit_centres
from signserve_training.export.signs.onnx_graphs import CLASSIFIER, DECODER, export_classifier, export_layers
from signserve_training.export.signs.references import fit_references
from signserve_training.export.signs.stream_limits import EVEN_ODDS
from signserve_training.grouping import grouped
from signserve_training.recipe import Readout, Recipe
from signserve_training.tasks.signs.base import Base
from signserve_training.tasks.signs.sampler import Sampler, class_count
from signserve_training.tasks.signs.task import SignTask

MIN_CLIPS_FOR_A_READOUT = 3000  # with fewer, a fine-tuned model keeps the readout that it started with
_READOUT_WITHOUT_BASE = {"decline_others": 0.7, "non_signs": NonSigns(slope=0.3)}
_WRONG_ANSWERS_ON_THE_CARD = 10
_USUAL_ZIPF = 4.5  # for a word that the lexicon lacks
_MAX_ZIPF = 5.5  # commoner English words, such as "to", are not signed more often


def export_signs(
    task: SignTask, base: Base | None, destination: Destination, tagger: Tagger | None
) -> Bundle[Manifest]:
    """Streams' thresholds and scores are of the model behind `tagger`."""
    model, corpus, recipe = task.model, task.corpus, task.recipe
    some = corpus.thinned()
    sampler = Sampler(some, recipe)
    refit = not recipe.training.start_from or len(sampler.signs) >= MIN_CLIPS_FOR_A_READOUT
    if refit:
        base = None
    elif base is None:
        recipe = _without_base(recipe)
    round_to_half(model.eval())
    centres = Centres(torch.zeros(0), list(range(len(corpus.classes))), 0)
    files = {}
    if recipe.model.classifier == "cosine":
        console.print("Fitting the readout")
        centres = fit_centres(task, sampler, recipe, base, refit=refit)
        files[CLASSIFIER] = export_classifier(centres.vectors, recipe.model.scale)
    elif kinds := class_count(corpus, recipe) - len(corpus.classes):
        centres = Centres(centres.vectors, centres.signs + [None] * kinds, kinds)
    console.print("Converting to ONNX")
    files |= export_layers(model, sampler.augmented(np.arange(2), np.random.default_rng(0)))
    files[SPLITS] = write_provenance(corpus.clips)
    manifest = _manifest(corpus, recipe, centres, files, base).model_copy(update={"recipe": task.recipe.for_manifest()})
    with destination.writing(files) as draft:
        manifest, notes = calibrate(Bundle(draft, manifest), some, recipe, tagger, inherited=base is not None)
        for note in notes:
            console.print(note)
        served = SignModel(Bundle(draft, manifest), CPU)
        manifest = manifest.model_copy(update={"scores": bundle_scores(served, tagger, corpus)})
        if served.can_be_taught and (references := fit_references(served, some, recipe.data)):
            write_atomically(draft / REFERENCES, content := write_references(references))
            manifest = manifest.model_copy(update={"checksums": manifest.checksums | {REFERENCES: checksum(content)}})
        held_out = [sample for sample in corpus.samples if sample.clip.split != "train"]
        found = outcomes(served.recogniser, served.scorer(manifest.glosses), held_out)
        wrong = wrong_answer_table(found, corpus, _WRONG_ANSWERS_ON_THE_CARD)
        describe(draft, manifest, model_card(manifest, recipe.readout.decline_others, notes, wrong))
    return Bundle(destination.folder, manifest)


def _without_base(recipe: Recipe) -> Recipe:
    """With no base's signs to decline others by, a fine-tuned model needs what the recipe `scratch` has for that."""
    augmentation = recipe.augmentation.model_copy(update={"non_signs": 1})
    readout = recipe.readout.model_copy(update=_READOUT_WITHOUT_BASE)
    return recipe.model_copy(update={"augmentation": augmentation, "readout": readout})


def _manifest(corpus: Corpus, recipe: Recipe, centres: Centres, files: dict[str, bytes], base: Base | None) -> Manifest:
    layers = [name for name in files if name.startswith("layer")]
    thresholds = base.exits.confidence if base else [0.5] * (len(layers) - 1)
    non_signs = base.non_signs if base else recipe.readout.non_signs
    number = {gloss: n for n, gloss in enumerate(corpus.glosses)}
    unfitted = Calibration(size=len(corpus.glosses), stream_min_confidence=EVEN_ODDS)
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
        outside_weight=base.outside_weight if base else recipe.readout.outside_weight,
        vocabularies=corpus.vocabularies,
        features=recipe.features,
        layers=layers,
        decoder=DECODER if DECODER in files else None,
        classifier=CLASSIFIER if CLASSIFIER in files else None,
        scale=recipe.model.scale,
        temperatures=base.temperatures if base else [1.0] * len(layers),
        exits=Exits(auto=recipe.exits.auto, confidence=thresholds, patience=recipe.exits.patience),
        calibration=base.calibration if base else [unfitted],
        teaching=recipe.teaching,
        checksums={name: checksum(content) for name, content in files.items()},
        data=_data_summary(corpus),
    )


def _data_summary(corpus: Corpus) -> dict[str, Any]:
    """Named as the scores are."""
    first = corpus.samples[0].clip.dataset
    groups = grouped(corpus.clips, lambda clip: f"{clip.split}" + (f" {clip.dataset}" if clip.dataset != first else ""))
    return {
        name: {"clips": len({clip.name for clip in clips}), "signers": len({clip.signer for clip in clips} - {None})}
        for name, clips in sorted(groups.items())
    }


def _priors(corpus: Corpus, options: Readout) -> list[float]:
    """By each sign's commonest word, and by half from signers' own ratings where it has one."""
    lexicon, ratings = corpus.lexicon, corpus.phonology.ratings
    if not lexicon.zipf:
        return []
    listed = {gloss for glosses in lexicon.vocabularies.values() for gloss in glosses}
    signs = corpus.classes.values()
    zipf = np.minimum([lexicon.zipf.get(words[0], _USUAL_ZIPF) for words in signs], _MAX_ZIPF)
    rating = np.array([max(ratings.get(word, 0) for word in words) for words in signs])
    if (rated := rating > 0).any():  # a rating counts as the word frequency of the same rank
        zipf[rated] = (zipf[rated] + np.interp(rating[rated], np.sort(rating[rated]), np.sort(zipf[rated]))) / 2
    log_priors = options.per_zipf * zipf + options.listed * np.array([not listed.isdisjoint(words) for words in signs])
    return [float(f"{prior:.3g}") for prior in np.exp(log_priors - log_priors.max())]
