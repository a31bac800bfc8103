"""Fits, on the validation clips, how logits become confidences and where the server declines.

Both depend on how many signs a vocabulary has. For each size, the glosses are dealt at random into vocabularies, and
the server's own scorer scores every clip against the one that has its gloss, and against one that does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.recognition.manifest import Calibration, Manifest
from signserve.recognition.recogniser import Answer, Recogniser
from signserve.recognition.scorer import Scorer, calibrated, log_odds
from signserve.recognition.sign_captioner import SignCaptioner, Timing
from signserve.runtime.steps import Batched, run_steps
from signserve.schemas import ExitMode, Options
from signserve_training.core.samples import Sample

Flags = NDArray[np.bool_]
Numbers = NDArray[np.intp]
Outputs = tuple[Floats, Floats]  # one exit's logits and embeddings

_SIZES = (10, 30, 100, 300, 1000)
_DEALS = 4
_TEMPERATURES = np.geomspace(0.3, 3, 49)
_OUTSIDE_TO_DECLINE = 0.935
_MAX_RIGHT_DECLINED = 0.2
_RIGHT_DECLINED_OF_ALL = 0.1  # with no sign outside, declining only spares wrong answers
_OUTSIDE_IN_STREAMS = 0.25  # signs outside the vocabulary, for each one inside


def calibration_error(confidences: Floats, right: Flags, bins: int = 10) -> float:
    """The expected calibration error, over equal steps of confidence."""
    which = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidences - right)).sum() / max(len(confidences), 1))


@dataclass(frozen=True)
class _Trial:
    """The top probability of each input in each deal, in a vocabulary with its gloss and (or NaN) in one without."""

    inside: Floats
    right: Flags
    outside: Floats

    def __getitem__(self, rows: slice) -> "_Trial":
        return _Trial(self.inside[rows], self.right[rows], self.outside[rows])


def _try_size(manifest: Manifest, outputs: Outputs, glosses: Sequence[str], size: int, rng: Generator) -> _Trial:
    """`glosses` has the right one for each row of `outputs`."""
    logits, embeddings = outputs
    count = len(manifest.glosses)
    deals = _DEALS if size < count else 1
    trial = _Trial(
        np.zeros((len(glosses), deals)), np.zeros((len(glosses), deals), bool), np.full((len(glosses), deals), np.nan)
    )
    for deal in range(deals):
        dealt = [manifest.glosses[n] for n in rng.permutation(count)]
        place = {gloss: n for n, gloss in enumerate(dealt)}
        places = np.array([place[gloss] for gloss in glosses])
        for start in range(0, count, size):
            scorer = Scorer(manifest, (dealt + dealt)[start : start + size])
            inside = np.flatnonzero(places // size == start // size)
            outside = np.flatnonzero((places - start) % count // size == 1)
            probs = scorer.probs(logits[inside], embeddings[inside])
            trial.inside[inside, deal] = probs.max(1)
            trial.right[inside, deal] = [
                scorer.glosses[best] == glosses[n] for n, best in zip(inside.tolist(), probs.argmax(1), strict=True)
            ]
            trial.outside[outside, deal] = scorer.probs(logits[outside], embeddings[outside]).max(1)
    return trial


def fit_temperature(manifest: Manifest, samples: list[Sample], outputs: Outputs) -> float:
    """The one under which the right glosses are likeliest. A clip that is wholly missed counts only so far."""
    number = {gloss: n for n, gloss in enumerate(manifest.glosses)}
    labels = [number[sample.clip.gloss] for sample in samples]

    def log_loss(temperature: float) -> float:
        scorer = Scorer(manifest.model_copy(update={"temperatures": [temperature]}), manifest.glosses)
        return -float(np.log(scorer.probs(*outputs)[np.arange(len(labels)), labels] + 1e-3).mean())

    best: float = min(_TEMPERATURES.tolist(), key=log_loss)
    return round(best, 4)


def calibrate(model: Recogniser, manifest: Manifest, samples: list[Sample], seed: int) -> list[Calibration]:
    """`manifest` has the model's fitted temperatures."""
    rng = np.random.default_rng(seed)
    count = len(manifest.glosses)
    cut_from, cuts = _cut_as_streams(samples, Scorer(manifest, manifest.glosses))
    outputs = model.every_layer(model.prepare([*(sample.sign for sample in samples), *cuts]))[-1]
    glosses = [samples[n].clip.gloss for n in (*range(len(samples)), *cut_from)]
    fitted = []
    for size in sorted({count, *map(len, manifest.vocabularies.values()), *(n for n in _SIZES if n < count)}):
        trial = _try_size(manifest, outputs, glosses, size, rng)
        clips = trial[: len(samples)]
        scale = _fit_scale(clips, size)
        outside = clips.outside[np.isfinite(clips.outside)]
        for_clips = _clip_threshold(calibrated(clips.inside[clips.right], scale), calibrated(outside, scale))
        for_streams = _stream_threshold(trial[len(samples) :], scale, cut_from, len(samples))
        thresholds = {"clip_min_confidence": round(for_clips, 4), "stream_min_confidence": for_streams}
        fitted.append(scale.model_copy(update=thresholds))
    return fitted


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


def _cut_as_streams(samples: list[Sample], scorer: Scorer) -> tuple[Numbers, list[Sign]]:
    """What the captioner takes for signs in each clip: usually one, sometimes none, or pieces."""
    cuts: list[Sign] = []
    cut_from: list[int] = []

    def collect(calls: Sequence[tuple[Sign, Scorer, ExitMode]]) -> list[Answer]:
        cuts.extend(sign for sign, _, _ in calls)
        return [Answer(["sign"], np.ones(1), 1)]

    for number, sample in enumerate(samples):
        captioner = SignCaptioner(Batched("collect", collect), None, scorer, Options(), Timing(decode_every_ms=np.inf))
        for frame in sample.track.frames()[::2]:
            run_steps(captioner.push(frame))
        run_steps(captioner.flush())
        cut_from += [number] * (len(cuts) - len(cut_from))
    return np.array(cut_from, np.intp), cuts


def _stream_threshold(trial: _Trial, scale: Calibration, cut_from: Numbers, clips: int) -> float:
    """The threshold with the lowest word error rate, in streams in which some signs are not in the vocabulary."""
    confidences = calibrated(trial.inside, scale)
    outside = calibrated(trial.outside, scale)

    def errors(threshold: float) -> float:
        captions, hits = np.zeros((2, clips, confidences.shape[1]))
        np.add.at(captions, cut_from, confidences >= threshold)
        np.add.at(hits, cut_from, (confidences >= threshold) & trial.right)
        inserted = _OUTSIDE_IN_STREAMS * (outside >= threshold).sum()
        return float((np.maximum(captions, 1) - (hits > 0)).sum() + inserted)

    return min((step / 50 for step in range(10, 50)), key=errors)
