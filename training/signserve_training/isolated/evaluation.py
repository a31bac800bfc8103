"""Scores a bundle through the server's own recogniser."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve.schemas import ExitMode
from signserve_training.core.samples import Sample
from signserve_training.isolated.calibration import calibration_error

_BATCH = 128


@dataclass(frozen=True)
class Outcome:
    gloss: str
    best: list[str]
    confidence: float
    declined: bool
    exit_layer: int

    @property
    def right(self) -> bool:
        return self.best[0] == self.gloss


def outcomes(
    model: Recogniser, scorer: Scorer, samples: Sequence[Sample], early_exit: ExitMode = "auto"
) -> list[Outcome]:
    found = []
    for start in range(0, len(samples), _BATCH):
        some = samples[start : start + _BATCH]
        answers = model.recognise(model.prepare([sample.sign for sample in some]), scorer, early_exit)
        for sample, answer in zip(some, answers, strict=True):
            glosses, confidences = zip(*answer.best(5), strict=True)
            declined = confidences[0] < scorer.calibration.clip_min_confidence
            found.append(Outcome(sample.clip.gloss, list(glosses), confidences[0], declined, answer.exit_layer))
    return found


def evaluate(
    model: Recogniser, samples: Sequence[Sample], unread: Sequence[str] = (), early_exit: ExitMode = "auto"
) -> dict[str, dict[str, Any]]:
    """Scores for each shipped vocabulary, and for `all`. `unread` has the glosses of clips that gave no sign to
    recognise, which count as wrong. Shares are from 0 to 1."""
    manifest = model.manifest
    scores = {}
    for name, glosses in {**manifest.vocabularies, "all": manifest.glosses}.items():
        found = outcomes(model, Scorer(manifest, glosses), samples, early_exit)
        known = set(glosses)
        inside = [outcome for outcome in found if outcome.gloss in known]
        if not inside:
            continue
        clips = len(inside) + sum(gloss in known for gloss in unread)
        right = np.array([outcome.right for outcome in inside])
        scores[name] = {
            "clips": clips,
            "top1": round(int(right.sum()) / clips, 4),
            "top5": round(sum(outcome.gloss in outcome.best for outcome in inside) / clips, 4),
            "calibration_error": round(calibration_error(np.array([o.confidence for o in inside]), right), 4),
            "right_declined": _mean([outcome.declined for outcome in inside if outcome.right]),
            "outside_declined": _mean([outcome.declined for outcome in found if outcome.gloss not in known]),
            "mean_exit_layer": _mean([outcome.exit_layer for outcome in inside]),
        }
    return scores


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 4) if values else None


def score_table(scores: dict[str, dict[str, Any]]) -> list[list[str]]:
    """A header and a row for each vocabulary, as text."""
    shares = ("top1", "top5", "calibration_error", "right_declined", "outside_declined")
    rows = [
        [
            "Vocabulary",
            "Clips",
            "Top-1",
            "Top-5",
            "Calibration error",
            "Right declined",
            "Outside declined",
            "Exit layer",
        ]
    ]
    for name, row in scores.items():
        cells = ["–" if row[key] is None else f"{row[key]:.1%}" for key in shares]
        rows.append([name, str(row["clips"]), *cells, f"{row['mean_exit_layer']:.2f}"])
    return rows
