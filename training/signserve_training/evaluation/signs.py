"""Scores a bundle through the server's own recogniser."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import Manifest
from signserve.errors import SignserveError
from signserve.keypoints.track import Floats
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.recognition.tagger import Tagger
from signserve.schemas import ExitMode
from signserve.settings import Settings
from signserve.vocabulary.glosses import GlossIndex
from signserve.vocabulary.snapshots import Snapshot
from signserve_training.data.dataset import Clip, Selection
from signserve_training.data.lazy_signs import in_batches
from signserve_training.data.provenance import Provenance
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import Sample, read_samples
from signserve_training.data.sign_corpus import Corpus
from signserve_training.data.summary import announced
from signserve_training.evaluation.results import ClipResult, Results
from signserve_training.evaluation.streams import score_streams
from signserve_training.recipe import Data

STREAMS = "streams"
_SAME_CLIP = 0.998  # the cosine between two embeddings
# The columns that scores may have, with their headings and formats.
_COLUMNS = {
    "clips": ("Clips", "d"),
    "top1": ("Top-1", ".1%"),
    "exact_top1": ("Exact word", ".1%"),
    "top5": ("Top-5", ".1%"),
    "calibration_error": ("Calibration error", ".1%"),
    "right_declined": ("Right declined", ".1%"),
    "outside_declined": ("Outside declined", ".1%"),
    "mean_exit_layer": ("Exit layer", ".2f"),
    "right": ("Captioned right", ".1%"),
    "wrong": ("With a wrong caption", ".1%"),
    "non_sign_minutes": ("Minutes with no signing", ".1f"),
    "false_captions_a_minute": ("False captions a minute", ".1f"),
}


@dataclass(frozen=True, slots=True)
class Outcome:
    """`guess` is the likeliest sign's gloss. A sign is right if the clip's gloss is any of its words."""

    clip: Clip
    guess: str
    confidence: float
    right: bool
    in_top5: bool
    declined: bool
    exit_layer: int

    @property
    def gloss(self) -> str:
        return self.clip.gloss


def outcomes(
    model: Recogniser, scorer: Scorer, samples: Sequence[Sample], early_exit: ExitMode = "auto"
) -> list[Outcome]:
    found = []
    for some in in_batches(samples):
        answers = model.recognise(model.prepare([sample.sign for sample in some]), scorer, early_exit)
        for sample, answer in zip(some, answers, strict=True):
            best, *_ = guesses = answer.best(5)
            hits = [sample.clip.gloss in (guess.gloss, *guess.also) for guess in guesses]
            declined = best.confidence < scorer.calibration.clip_min_confidence
            found.append(
                Outcome(sample.clip, best.gloss, best.confidence, hits[0], any(hits), declined, answer.exit_layer)
            )
    return found


def synonyms(manifest: Manifest, glosses: Iterable[str]) -> set[str]:
    """`glosses`, and every word that shares a sign with one of them."""
    chosen = set(glosses)
    return {word for words in manifest.words() if not chosen.isdisjoint(words) for word in words}


def calibration_error(confidences: Floats, right: NDArray[np.bool_], bins: int = 10) -> float:
    """The expected calibration error, over equal steps of confidence."""
    which = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidences - right)).sum() / max(len(confidences), 1))


def _vocabularies(manifest: Manifest, names: Collection[str] | None) -> dict[str, list[str]]:
    """The model's own, or those of `names`, and `all`."""
    own = {name: each for name, each in manifest.vocabularies.items() if names is None or name in names}
    return own | {"all": manifest.glosses}


def _scorers(manifest: Manifest, names: Collection[str] | None) -> dict[str, Scorer]:
    return {name: Scorer(manifest, glosses) for name, glosses in _vocabularies(manifest, names).items()}


def _words(scorer: Scorer) -> list[str]:
    return [word for words in scorer.words for word in words]


def _score(
    model: Recogniser, samples: list[Sample], unread: list[str], early_exit: ExitMode, scorers: dict[str, Scorer]
) -> tuple[dict[str, dict[str, Any]], list[Outcome]]:
    """Each vocabulary's scores, and the outcomes in the last one.

    `unread` has the glosses of clips that gave no sign to recognise, which count as wrong. Shares are from 0 to 1.

    `top1` counts any word of the right sign, and `exact_top1` only the clip's own.
    """
    scores = {}
    found: list[Outcome] = []
    for name, scorer in scorers.items():
        found = outcomes(model, scorer, samples, early_exit)
        known = set(_words(scorer))
        inside = [outcome for outcome in found if outcome.gloss in known]
        if not inside:
            continue
        covered = synonyms(model.manifest, known)
        clips = len(inside) + sum(gloss in known for gloss in unread)
        right = np.array([outcome.right for outcome in inside])
        scores[name] = {
            "clips": clips,
            "top1": round(int(right.sum()) / clips, 4),
            "exact_top1": round(sum(outcome.guess == outcome.gloss for outcome in inside) / clips, 4),
            "top5": round(sum(outcome.in_top5 for outcome in inside) / clips, 4),
            "calibration_error": round(calibration_error(np.array([o.confidence for o in inside]), right), 4),
            "right_declined": _mean([outcome.declined for outcome in inside if outcome.right]),
            "outside_declined": _mean([outcome.declined for outcome in found if outcome.gloss not in covered]),
            "mean_exit_layer": _mean([outcome.exit_layer for outcome in inside]),
        }
    return scores, found


def evaluate_signs(
    bundle: Bundle[Manifest],
    selection: Selection,
    early_exit: ExitMode,
    settings: Settings,
    vocabulary: Snapshot | None = None,
) -> Results:
    """With a `vocabulary`, only that is scored; or else each of the model's own."""
    trained_with = Data.model_validate(bundle.manifest.recipe.get("data", {}))
    data = read_data_set(selection.path, trained_with.model_copy(update=dict(selection.options_beside(trained_with))))
    if selection.names is None:
        announced(data, selection.path)
    scorers = {vocabulary.description.name: vocabulary.scorer} if vocabulary else _scorers(bundle.manifest, None)
    glosses = _words([*scorers.values()][-1])
    split = selection.split_among(clip.split for clip in data.clips)
    index = GlossIndex(glosses)  # a corpus may write in capitals what the model does not
    clips = [clip for clip in Provenance.of(bundle).recalled(data.clips) if selection.has(clip, split)]
    clips = [replace(clip, gloss=index.get(clip.gloss) or clip.gloss) for clip in clips]
    if selection.videos:
        clips = [replace(clip, source=clip.video) for clip in clips if clip.video]
    samples, skipped = read_samples(clips, settings)
    model = Recogniser(bundle)
    scores, found = _score(model, samples, [skip.clip.gloss for skip in skipped], early_exit, scorers)
    if not scores:
        whose = "vocabulary's" if vocabulary else "model's"
        raise SignserveError(
            "nothing_to_score", f"No readable clip in the split `{split}` has one of the {whose} signs."
        )
    known = set(glosses)
    results = []
    for each in found:  # as in `top1`, the likeliest sign counts even if it would be declined
        words = int(each.gloss in known)
        errors = words * (not each.right)
        results.append(ClipResult(each.clip, [each.gloss], [each.guess], errors, words, each.confidence, each.declined))
    for clip in (skip.clip for skip in skipped):
        results.append(ClipResult(clip, [clip.gloss], [], int(clip.gloss in known), int(clip.gloss in known)))
    return Results(split, scores, results, _count_taught(model, samples, vocabulary) if vocabulary else 0)


def _count_taught(model: Recogniser, samples: Sequence[Sample], vocabulary: Snapshot) -> int:
    """How many of the samples are among the vocabulary's own examples."""
    if not vocabulary.examples:
        return 0
    taught = np.array([example.embedding for example in vocabulary.examples.values()])
    batches = (model.prepare([sample.sign for sample in some]) for some in in_batches(samples))
    return sum(int(((model.every_layer(batch)[-1][1] @ taught.T).max(1) > _SAME_CLIP).sum()) for batch in batches)


def bundle_scores(model: SignModel, tagger: Tagger | None, corpus: Corpus) -> dict[str, Any]:
    """`val` and `test` are of the first data set. Each other one of a mix has its own, such as `test home`.

    Unless a set extends the first, its scores are also given apart for the words that it has training clips of and for
    the rest, and its test clips are in `streams`. That has them and the test non-signs as the captioner takes them.
    """
    first, *others = dict.fromkeys(sample.clip.dataset for sample in corpus.samples)
    listed = corpus.lexicon.vocabularies
    continuing = {sample.clip.dataset for sample in corpus.samples if sample.clip.extends == first}
    scores: dict[str, Any] = {}

    def add(name: str, split: str, dataset: str, glosses: Collection[str], names: Collection[str] | None) -> None:
        wanted = {(split, dataset, gloss) for gloss in glosses}
        unread = [s.clip.gloss for s in corpus.skipped if (s.clip.split, s.clip.dataset, s.clip.gloss) in wanted]
        if samples := [s for s in corpus.samples if (s.clip.split, s.clip.dataset, s.clip.gloss) in wanted]:
            scores[name] = _score(model.recogniser, samples, unread, "auto", _scorers(model.manifest, names))[0]

    for split in ("val", "test"):
        add(split, split, first, corpus.glosses, None)
        for dataset in others:
            trained = {sample.clip.gloss for sample in corpus.split("train") if sample.clip.dataset == dataset}
            add(f"{split} {dataset}", split, dataset, corpus.glosses, None if dataset in continuing else listed)
            if trained and dataset not in continuing:
                add(f"{split} {dataset}, its training words", split, dataset, trained, listed)
                add(f"{split} {dataset}, other words", split, dataset, {*corpus.glosses} - trained, listed)
    takes = [sample for sample in corpus.split("test") if sample.clip.collection != first]
    if takes or corpus.non_sign_tracks("test"):
        scores[STREAMS] = {
            name: score_streams(model, model.scorer(glosses), tagger, takes, corpus.non_sign_tracks("test"))
            for name, glosses in _vocabularies(model.manifest, listed).items()
        }
    return scores


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 4) if values else None


def score_table(scores: dict[str, dict[str, Any]]) -> list[list[str]]:
    """A header and a row for each vocabulary, as text."""
    columns = {key: column for key, column in _COLUMNS.items() if any(key in row for row in scores.values())}
    rows = [["Vocabulary", *(heading for heading, _ in columns.values())]]
    for name, row in scores.items():
        cells = ("–" if row[key] is None else format(row[key], spec) for key, (_, spec) in columns.items())
        rows.append([name, *cells])
    return rows
