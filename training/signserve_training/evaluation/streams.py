"""Scores what a stream says of single signs, and of people who are not signing."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

from signserve.captioning.pipeline import CaptionPipeline
from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.recognition.tagger import Tagger
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.dataset import Clip
from signserve_training.data.samples import Sample, read_tracks
from signserve_training.evaluation.replay import final_captions, minutes


def score_streams(
    model: SignModel, scorer: Scorer, tagger: Tagger | None, samples: Sequence[Sample], non_signs: Sequence[Track]
) -> dict[str, Any]:
    """A clip is `right` if it gets captions and each is its own sign, and `wrong` if any is another."""
    pipeline = partial(CaptionPipeline, Options(), model, scorer, tagger=tagger)
    right = wrong = 0
    for sample in samples:
        captions = final_captions(pipeline(), sample.track)
        hits = [sample.clip.gloss in (each.alternatives[0].gloss, *each.alternatives[0].also) for each in captions]
        right += bool(hits) and all(hits)
        wrong += not all(hits)
    false = sum(len(final_captions(pipeline(), track)) for track in non_signs)
    return {
        "clips": len(samples),
        "right": round(right / len(samples), 4) if samples else None,
        "wrong": round(wrong / len(samples), 4) if samples else None,
        "non_sign_minutes": round(minutes(non_signs), 2),
        "false_captions_a_minute": round(false / minutes(non_signs), 2) if minutes(non_signs) else None,
    }


def false_captions(clips: Sequence[Clip], settings: Settings, vocabulary: str | None = None) -> dict[str, Any]:
    """As a stream of the first of the settings' models would, by default with all its signs."""
    tracks = [track for _, track in read_tracks(clips, settings, any_length=True)[0]]
    if not (length := minutes(tracks)):
        raise SignserveError("nothing_to_score", "None of the footage with no signing could be read.")
    with closing(Engine(settings)) as engine:
        count = sum(
            len(final_captions(engine.pipeline(Options(vocabulary=vocabulary)).run(), track)) for track in tracks
        )
    return {"minutes": round(length, 2), "false_captions": count, "a_minute": round(count / length, 2)}
