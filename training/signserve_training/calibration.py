"""Fits, on the validation clips, how logits become confidences and where the server declines.

Both depend on how many signs a vocabulary has. Each size is tried on sample vocabularies, with every clip
once as a sign inside it and once as a sign outside.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.recognition.captioner import Captioner, Timing
from signserve.recognition.manifest import Calibration, Manifest
from signserve.recognition.recogniser import Answer, Recogniser
from signserve.recognition.scorer import calibrated, log_odds
from signserve.runtime.steps import Batched, finish
from signserve_training.corpus import Sample

Flags = NDArray[np.bool_]
Numbers = NDArray[np.intp]

_SIZES = (10, 30, 100, 300, 1000)
_SAMPLE_VOCABULARIES = 8
_TEMPERATURES = np.geomspace(0.3, 3, 49)
_OUTSIDE_TO_DECLINE = 0.935
_MOST_RIGHT_DECLINED = 0.2
_RIGHT_DECLINED_OF_ALL = 0.1  # with no sign outside, declining only spares wrong answers
_OUTSIDE_IN_STREAMS = 0.25  # signs outside the vocabulary, for each one inside


def calibration_error(confidences: Floats, right: Flags, bins: int = 10) -> float:
    """The expected calibration error, over equal steps of confidence."""
    which = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidences - right)).sum() / max(len(confidences), 1))


@dataclass(frozen=True)
class _Trial:
    """The best sign's share, as (signs, vocabularies): with the sign's own gloss added to each, and taken out."""

    inside: Floats
    right: Flags
    outside: Floats


def _try(logits: Floats, labels: Numbers, vocabularies: Flags, manifest: Manifest, temperature: float) -> _Trial:
    """The arithmetic of `Scorer`, for many vocabularies at once."""
    by_class = np.exp((logits - logits.max(1, keepdims=True)) / np.float32(temperature)) + np.float32(1e-20)
    owners = [gloss for gloss in manifest.classes if gloss is not None]  # in order, and before the rest
    starts = np.searchsorted(owners, np.arange(len(manifest.glosses)))
    odds, rows = np.add.reduceat(by_class[:, : len(owners)], starts, axis=1), np.arange(len(labels))
    own = odds[rows, labels, None]
    odds[rows, labels] = 0
    rival = np.stack([odds[:, each].max(1) for each in vocabularies], 1)
    beyond = odds @ ~vocabularies.T + by_class[:, len(owners) :].sum(1, keepdims=True)
    rest = odds @ vocabularies.T + manifest.outside_weight * beyond
    return _Trial(np.maximum(own, rival) / (own + rest), own > rival, rival / (manifest.outside_weight * own + rest))


def _labels(manifest: Manifest, samples: list[Sample]) -> Numbers:
    number = {gloss: n for n, gloss in enumerate(manifest.glosses)}
    return np.array([number[sample.clip.gloss] for sample in samples])


def fit_temperature(manifest: Manifest, samples: list[Sample], logits: Floats) -> float:
    """The one under which the right glosses are likeliest. A clip that is wholly missed counts only so far."""
    owners = np.array([-1 if gloss is None else gloss for gloss in manifest.classes])
    own, logits = owners == _labels(manifest, samples)[:, None], logits - logits.max(1, keepdims=True)

    def surprise(temperature: float) -> float:
        odds = np.exp(logits / np.float32(temperature))
        return -float(np.log((odds * own).sum(1) / odds.sum(1) + 1e-3).mean())

    best: float = min(_TEMPERATURES.tolist(), key=surprise)
    return round(best, 4)


def calibrate(
    model: Recogniser, manifest: Manifest, samples: list[Sample], logits: Floats, seed: int
) -> list[Calibration]:
    """`logits` are the whole model's for `samples`, and `manifest` has its fitted temperatures."""
    rng, labels, count = np.random.default_rng(seed), _labels(manifest, samples), len(manifest.glosses)
    named = {len(glosses): np.isin(manifest.glosses, glosses)[None] for glosses in manifest.vocabularies.values()}
    named[count] = np.ones((1, count), bool)
    cut_from, cuts = _cut_as_streams(samples)
    cut_logits = model.every_layer(model.prepare(cuts))[-1][0] if cuts else logits[:0]
    fitted = []
    for size in sorted({*named, *(size for size in _SIZES if size < count)}):
        drawn = np.stack([rng.permutation(count) < size - 1 for _ in range(_SAMPLE_VOCABULARIES)])
        vocabularies = named.get(size, drawn)
        trial = _try(logits, labels, vocabularies, manifest, manifest.temperatures[-1])
        scale = _fit_scale(trial, size)
        # The signs outside a named vocabulary are those truly outside it.
        outside = trial.outside[~vocabularies[:, labels].T] if size in named else trial.outside
        clips = _clip_threshold(calibrated(trial.inside[trial.right], scale), calibrated(outside, scale))
        streamed = _try(cut_logits, labels[cut_from], vocabularies, manifest, manifest.temperatures[-1])
        streams = _stream_threshold(streamed, scale, cut_from, len(samples), size < count)
        fitted.append(
            scale.model_copy(update={"clip_min_confidence": round(clips, 4), "stream_min_confidence": streams})
        )
    return fitted


def _fit_scale(trial: _Trial, size: int) -> Calibration:
    """Logistic regression of being right on the share's log-odds, by Newton's method, held gently near no change."""
    x = np.stack([log_odds(trial.inside).ravel(), np.ones(trial.inside.size)], 1)
    unchanged, pull, fit = np.array([1.0, 0]), 0.5 * trial.inside.shape[1], np.zeros(2)
    for _ in range(25):
        chance = 1 / (1 + np.exp(-x @ fit))
        gradient = x.T @ (chance - trial.right.ravel()) + pull * (fit - unchanged)
        fit -= np.linalg.solve(x.T * (chance * (1 - chance)) @ x + pull * np.eye(2), gradient)
    return Calibration(size=size, slope=round(max(fit[0], 0.1), 4), shift=round(fit[1], 4))


def _clip_threshold(right: Floats, outside: Floats) -> float:
    """Declines most signs from outside, unless that would cost too many right answers."""
    if not right.size:
        return 0.0
    if not outside.size:
        return float(np.quantile(right, _RIGHT_DECLINED_OF_ALL))
    return float(min(np.quantile(right, _MOST_RIGHT_DECLINED), np.quantile(outside, _OUTSIDE_TO_DECLINE)))


def _cut_as_streams(samples: list[Sample]) -> tuple[Numbers, list[Sign]]:
    """What the captioner takes for signs in each clip: usually one, sometimes none, or pieces."""
    cuts: list[Sign] = []
    cut_from: list[int] = []

    def collect(signs: Sequence[Sign]) -> list[Answer]:
        cuts.extend(signs)
        return [Answer(["sign"], np.ones(1), 1)]

    for number, sample in enumerate(samples):
        captioner = Captioner(Batched("collect", collect), 0, timing=replace(Timing(), look_every_ms=np.inf))
        for frame in sample.track.frames()[::2]:
            finish(captioner.push(frame))
        finish(captioner.flush())
        cut_from += [number] * (len(cuts) - len(cut_from))
    return np.array(cut_from, np.intp), cuts


def _stream_threshold(trial: _Trial, scale: Calibration, cut_from: Numbers, clips: int, has_outside: bool) -> float:
    """The threshold with the lowest word error rate, in streams in which some signs are not in the vocabulary."""
    confidences, right, outside = calibrated(trial.inside, scale), trial.right, calibrated(trial.outside, scale)

    def errors(threshold: float) -> float:
        captions, hits = np.zeros((2, clips, confidences.shape[1]))
        np.add.at(captions, cut_from, confidences >= threshold)
        np.add.at(hits, cut_from, (confidences >= threshold) & right)
        inserted = has_outside * _OUTSIDE_IN_STREAMS * (outside >= threshold).sum()
        return float((np.maximum(captions, 1) - (hits > 0)).sum() + inserted)

    return min((step / 50 for step in range(10, 50)), key=errors)
