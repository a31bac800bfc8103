"""Scores what a stream says of single signs, and of people who are not signing."""

from collections.abc import Sequence
from typing import Any

from signserve.captioning.pipeline import CaptionPipeline
from signserve.keypoints.track import Track
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.schemas import Options
from signserve_training.data.samples import Sample
from signserve_training.evaluation.replay import final_captions, minutes


def score_streams(
    model: SignModel, scorer: Scorer, samples: Sequence[Sample], non_signs: Sequence[Track]
) -> dict[str, Any]:
    """A clip is `right` if it gets captions and each is its own sign, and `wrong` if any is another."""
    right = wrong = 0
    for sample in samples:
        signs = [
            caption.alternatives[0]
            for caption in final_captions(CaptionPipeline(Options(), model, scorer), sample.track)
        ]
        hits = [sample.clip.gloss in (sign.gloss, *sign.also) for sign in signs]
        right += bool(hits) and all(hits)
        wrong += not all(hits)
    false_captions = sum(len(final_captions(CaptionPipeline(Options(), model, scorer), track)) for track in non_signs)
    return {
        "clips": len(samples),
        "right": round(right / len(samples), 4) if samples else None,
        "wrong": round(wrong / len(samples), 4) if samples else None,
        "non_sign_minutes": round(minutes(non_signs), 2),
        "false_captions_a_minute": round(false_captions / minutes(non_signs), 2) if minutes(non_signs) else None,
    }
