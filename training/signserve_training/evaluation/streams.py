"""Plays recordings through the server's own captioner, and scores what it says."""

from collections.abc import Sequence
from typing import Any

from signserve.captioning.captioner import Caption, Events
from signserve.keypoints.track import Track
from signserve.media.frame import FrameSampler
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.runtime.steps import run_steps
from signserve.schemas import Options
from signserve.tracking.tracker import FPS
from signserve_training.data.samples import Sample


def play(model: SignModel, scorer: Scorer, track: Track, options: Options | None = None) -> Events:
    captioner = model.captioner(scorer, options or Options())
    sampler = FrameSampler(FPS)
    events = [
        event for frame in track.frames() if sampler.wants(frame.t_ms) for event in run_steps(captioner.push(frame))
    ]
    return events + run_steps(captioner.flush())


def final_captions(model: SignModel, scorer: Scorer, track: Track, options: Options | None = None) -> list[Caption]:
    events = play(model, scorer, track, options)
    return [event for event in events if isinstance(event, Caption) and event.kind == "final"]


def minutes(tracks: Sequence[Track]) -> float:
    return sum(float(track.t_ms[-1] - track.t_ms[0]) for track in tracks) / 60_000


def score_streams(
    model: SignModel, scorer: Scorer, samples: Sequence[Sample], non_signs: Sequence[Track]
) -> dict[str, Any]:
    """A clip is `right` if it gets captions and each is its own sign, and `wrong` if any is another."""
    right = wrong = 0
    for sample in samples:
        signs = [caption.alternatives[0] for caption in final_captions(model, scorer, sample.track)]
        hits = [sample.clip.gloss in (sign.gloss, *sign.also) for sign in signs]
        right += bool(hits) and all(hits)
        wrong += not all(hits)
    false_captions = sum(len(final_captions(model, scorer, track)) for track in non_signs)
    return {
        "clips": len(samples),
        "right": round(right / len(samples), 4) if samples else None,
        "wrong": round(wrong / len(samples), 4) if samples else None,
        "non_sign_minutes": round(minutes(non_signs), 2),
        "false_captions_a_minute": round(false_captions / minutes(non_signs), 2) if minutes(non_signs) else None,
    }
