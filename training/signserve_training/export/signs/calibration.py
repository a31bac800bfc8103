"""Fits, on the validation clips, how logits become confidences and where the server declines.

Both depend on how many signs a vocabulary has. Each size is tried on the model's own vocabulary of that size, or else
on random ones. The server's scorer scores every clip once with its gloss added to the vocabulary, and once without.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import Calibration, Manifest
from signserve.captioning.open.loop import chance
from signserve.captioning.pipeline import CaptionPipeline
from signserve.keypoints.sign import NoSignError, Sign, find_sign
from signserve.keypoints.track import Floats, Track
from signserve.recognition.recogniser import Recogniser, may_exit
from signserve.recognition.scorer import Scorer, calibrated, log_odds
from signserve.recognition.sign_model import SignModel
from signserve.recognition.tagger import Tagger, Tags
from signserve.runtime.network import CPU
from signserve.runtime.steps import run_steps
from signserve.schemas import Options
from signserve_training.console import console
from signserve_training.data.lazy_signs import in_batches
from signserve_training.data.samples import Sample
from signserve_training.data.sign_corpus import Corpus
from signserve_training.evaluation.replay import final_captions, minutes
from signserve_training.evaluation.signs import synonyms
from signserve_training.export.signs.exit_thresholds import fit_thresholds
from signserve_training.export.signs.other_signs import fit_floor, made_up_signs
from signserve_training.export.signs.stream_limits import EVEN_ODDS, StreamTrial
from signserve_training.grouping import grouped
from signserve_training.recipe import Recipe

Flags = NDArray[np.bool_]
Numbers = NDArray[np.intp]
Outputs = tuple[Floats, Floats]  # one exit's logits and embeddings

MIN_CLIPS_TO_CALIBRATE = 50
_SIZES = (10, 30, 100, 300, 1000)
_RANDOM_VOCABULARIES = 3
_TEMPERATURES = np.geomspace(0.3, 3, 49)
_OUTSIDE_TO_DECLINE = 0.935
_MAX_RIGHT_DECLINED = 0.2
_RIGHT_DECLINED_OF_ALL = 0.1  # with no sign outside, declining only spares wrong answers


@dataclass(frozen=True)
class _Trial:
    """Each input's top probability in each vocabulary: with its gloss added, and without, or NaN if it is inside."""

    inside: Floats
    right: Flags
    outside: Floats

    def __getitem__(self, rows: slice) -> "_Trial":
        return _Trial(self.inside[rows], self.right[rows], self.outside[rows])


def calibrate(
    bundle: Bundle[Manifest], corpus: Corpus, recipe: Recipe, tagger: Tagger | None, inherited: bool
) -> tuple[Manifest, list[str]]:
    """With a note on each limit that was not measured or not met. Few validation clips fit only what needs none."""
    model = Recogniser(bundle)
    manifest = bundle.manifest
    samples = corpus.split("val")
    layers = _every_layer(model, (sample.sign for sample in samples)) if len(samples) >= MIN_CLIPS_TO_CALIBRATE else []
    if layers:
        console.print("Calibrating")
        temperatures = [_fit_temperature(manifest, samples, outputs) for outputs in layers]
        manifest = manifest.model_copy(update={"temperatures": temperatures})
    if share := recipe.readout.decline_others:
        others = made_up_signs(corpus.split("train"), np.random.default_rng(recipe.seed))
        manifest = fit_floor(manifest, _every_layer(model, others)[-1], share)
    if layers:
        thresholds = fit_thresholds(layers, Scorer(manifest, manifest.glosses), recipe.exits.budget)
        manifest = manifest.model_copy(update={"exits": manifest.exits.model_copy(update={"confidence": thresholds})})
        served = SignModel(Bundle(bundle.folder, manifest), CPU)
        calibration, notes = _fit_sizes(served, tagger, corpus, recipe)
    else:
        calibration = [_declining(each) if share else each for each in manifest.calibration]
        kept = "the thresholds of the model that it started from" if inherited else f"a threshold of {EVEN_ODDS}"
        cause = f"that needs {MIN_CLIPS_TO_CALIBRATE} validation clips, and there are {len(samples)}"
        notes = [f"Not measured: the limits on wrong and false captions, as {cause}. Streams have {kept}."]
    return manifest.model_copy(update={"calibration": calibration}), notes


def _every_layer(model: Recogniser, signs: Iterable[Sign]) -> list[Outputs]:
    """Each exit's outputs. The signs go in batches, since a network's memory grows with its batch."""
    batches = (model.every_layer(model.prepare(some)) for some in in_batches(signs))
    return [
        (np.concatenate([logits for logits, _ in layer]), np.concatenate([embeddings for _, embeddings in layer]))
        for layer in zip(*batches, strict=True)
    ]


def _fit_temperature(manifest: Manifest, samples: list[Sample], outputs: Outputs) -> float:
    """The one under which the right glosses are likeliest. A clip that is wholly missed counts only so far."""
    signs = Scorer(manifest, manifest.glosses).words
    right = np.array([[sample.clip.gloss in words for words in signs] for sample in samples])

    def log_loss(temperature: float) -> float:
        scorer = Scorer(manifest.model_copy(update={"temperatures": [temperature]}), manifest.glosses)
        return -float(np.log((scorer.probs(*outputs) * right).sum(1) + 1e-3).mean())

    best: float = min(_TEMPERATURES.tolist(), key=log_loss)
    return round(best, 4)


def _fit_sizes(
    model: SignModel, tagger: Tagger | None, corpus: Corpus, recipe: Recipe
) -> tuple[list[Calibration], list[str]]:
    """With notes on the limits. The model's manifest has all else that is fitted."""
    samples, non_signs = corpus.split("val"), corpus.non_sign_tracks("val")
    manifest = model.manifest
    rng = np.random.default_rng(recipe.seed)
    count = len(manifest.glosses)
    cut_from, cuts, signing = _cut_as_streams(model, tagger, chain((sample.track for sample in samples), non_signs))
    layers = _every_layer(model.recogniser, chain((sample.sign for sample in samples), cuts))
    glosses = [samples[n].clip.gloss if n < len(samples) else None for n in (*range(len(samples)), *cut_from)]
    named = {len(each): [each] for each in (*manifest.vocabularies.values(), manifest.glosses)}
    fitted = []
    notes = []
    for size in sorted({*named, *(size for size in _SIZES if size < count)}):
        drawn = [[manifest.glosses[n] for n in rng.permutation(count)[: size - 1]] for _ in range(_RANDOM_VOCABULARIES)]
        trial = _try(manifest, layers, glosses, named.get(size, drawn))
        clips = trial[: len(samples)]
        scale = _fit_scale(clips, size)
        outside = clips.outside[np.isfinite(clips.outside)]
        for_clips = _clip_threshold(calibrated(clips.inside[clips.right], scale), calibrated(outside, scale))
        stream = _as_stream(trial[len(samples) :], scale, cut_from, signing, clips, count, minutes(non_signs))
        usual, inside = stream.thresholds()
        thresholds = {"stream_min_confidence": usual, "min_confidence_inside": inside}
        # A stream captions a lone sign that would pass as a clip, so clips keep to the limit on wrong captions too.
        entry = scale.model_copy(update={"clip_min_confidence": round(max(for_clips, inside), 4), **thresholds})
        # Smaller vocabularies were tried with real signs from outside.
        fitted.append(_declining(entry) if recipe.readout.decline_others and size == count else entry)
        notes += [f"With {size:,} signs, {note}" for note in stream.notes(fitted[-1].stream_min_confidence)]
    return fitted, notes


def _declining(calibration: Calibration) -> Calibration:
    """With thresholds at the confidence that even odds become."""
    threshold = round(float(calibrated(np.array(EVEN_ODDS), calibration)), 4)
    for_streams = max(calibration.stream_min_confidence, threshold)
    return calibration.model_copy(update={"clip_min_confidence": threshold, "stream_min_confidence": for_streams})


def _try(
    manifest: Manifest, layers: list[Outputs], glosses: Sequence[str | None], vocabularies: list[list[str]]
) -> _Trial:
    """`glosses` has the right one for each row of the layers' outputs, or None for what is no sign."""
    shape = len(glosses), len(vocabularies)
    trial = _Trial(np.zeros(shape), np.zeros(shape, bool), np.zeros(shape))
    rows_of = grouped(range(len(glosses)), glosses.__getitem__)
    for column, vocabulary in enumerate(vocabularies):
        without = Scorer(manifest, vocabulary)
        covered = synonyms(manifest, vocabulary)
        tops = _served_probs(manifest, without, layers, range(len(glosses))).max(1)
        trial.outside[:, column] = np.where([gloss in covered for gloss in glosses], np.nan, tops)
        for gloss, rows in rows_of.items():
            scorer = without if gloss is None or gloss in vocabulary else Scorer(manifest, [*vocabulary, gloss])
            probs = _served_probs(manifest, scorer, layers, rows)
            trial.inside[rows, column] = probs.max(1)
            trial.right[rows, column] = [gloss in scorer.words[best] for best in probs.argmax(1)]
    return trial


def _served_probs(manifest: Manifest, scorer: Scorer, layers: list[Outputs], rows: Sequence[int]) -> Floats:
    """From the layer at which each row would leave, since answers that leave early are surer than the last layer's."""
    served = np.zeros((len(rows), len(scorer.words)))
    waiting = np.arange(len(rows))
    margins = manifest.exits.confidence if manifest.exits.auto == "confidence" and not manifest.decoder else []
    for layer in [*range(len(margins)), len(layers) - 1]:
        logits, embeddings = (output[np.asarray(rows)[waiting]] for output in layers[layer])
        served[waiting] = probs = scorer.probs(logits, embeddings, layer)
        if layer < len(margins):
            waiting = waiting[~may_exit(probs, scorer.both_probs(logits, embeddings, layer)[1], margins[layer])]
    return served


def _fit_scale(trial: _Trial, size: int) -> Calibration:
    """Logistic regression of being right on the top log-odds, by Newton's method, regularised toward no change."""
    x = np.stack([log_odds(trial.inside).ravel(), np.ones(trial.inside.size)], 1)
    unchanged = np.array([1.0, 0])
    penalty = 0.5 * trial.inside.shape[1]
    fit = np.zeros(2)
    for _ in range(25):
        probs = 1 / (1 + np.exp(-x @ fit))
        gradient = x.T @ (probs - trial.right.ravel()) + penalty * (fit - unchanged)
        fit -= np.linalg.solve(x.T * (probs * (1 - probs)) @ x + penalty * np.eye(2), gradient)
    return Calibration(size=size, slope=round(max(fit[0], 0.1), 4), shift=round(fit[1], 4))


def _clip_threshold(right: Floats, outside: Floats) -> float:
    """Declines most signs from outside, unless that would cost too many right answers."""
    if not right.size:
        return 0.0
    if not outside.size:
        return float(np.quantile(right, _RIGHT_DECLINED_OF_ALL))
    return float(min(np.quantile(right, _MAX_RIGHT_DECLINED), np.quantile(outside, _OUTSIDE_TO_DECLINE)))


def _cut_as_streams(
    model: SignModel, tagger: Tagger | None, tracks: Iterable[Track]
) -> tuple[Numbers, list[Sign], Floats]:
    """What the captioner takes for signs: usually one a clip, sometimes none, or pieces.

    Before them is the track of each, and after them the chance that each is no gesture.
    """
    scorer = model.scorer(model.manifest.glosses)
    options = Options(min_confidence=0, early_exit="off")
    cuts = []
    cut_from = []
    signing = []
    for number, track in enumerate(tracks):
        tags, frames = Tags(tagger), iter(track.frames())
        for caption in final_captions(CaptionPipeline(options, model, scorer), track):
            for frame in frames:
                run_steps(tags.push(frame))
                if frame.t_ms >= caption.end_ms:
                    break
            with suppress(NoSignError):
                cuts.append(find_sign(track.between(caption.start_ms, caption.end_ms)))
                cut_from.append(number)
                signing.append(chance(tags.signing(caption.start_ms, caption.end_ms)))
    return np.array(cut_from, np.intp), cuts, np.array(signing)


def _as_stream(
    cuts: _Trial, scale: Calibration, cut_from: Numbers, signing: Floats, clips: _Trial, count: int, length: float
) -> StreamTrial:
    """The model has `count` signs. Cuts from beyond the clips are from `length` minutes of non-signs."""
    is_outside = np.isfinite(clips.outside)
    is_sign = cut_from < len(is_outside)
    inside = calibrated(cuts.inside, scale) * signing[:, None]
    right, wrong, outside = np.zeros((3, *is_outside.shape))
    np.fmax.at(right, cut_from[is_sign], np.where(cuts.right, inside, 0)[is_sign])
    np.fmax.at(wrong, cut_from[is_sign], np.where(cuts.right, 0, inside)[is_sign])
    np.fmax.at(outside, cut_from[is_sign], (calibrated(cuts.outside, scale) * signing[:, None])[is_sign])
    # By Zipf's law, a vocabulary covers a share of what is signed that grows with the logarithm of its size.
    outside_per_inside = float(np.log(count / scale.size) / np.log(max(scale.size, 2)))
    tried_minutes = length * is_outside.shape[1]
    return StreamTrial(right, wrong, outside[is_outside], outside_per_inside, inside[~is_sign], tried_minutes)
