"""How many captions a model gives footage in which nobody signs."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from signserve.captioning.captioner import Caption
from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.dataset import Clip
from signserve_training.data.samples import announce, read_tracks


def false_captions(clips: Sequence[Clip], settings: Settings) -> dict[str, Any]:
    """As a stream of the first of the settings' models would, with all its signs."""
    tracks, skipped = read_tracks(clips, settings, any_length=True)
    announce(skipped)
    minutes = sum(float(track.t_ms[-1] - track.t_ms[0]) for _, track in tracks) / 60_000
    if not minutes:
        raise SignserveError("nothing_to_score", "None of the footage with no signing could be read.")
    with closing(Engine(settings)) as engine:
        count = sum(_count(engine, track) for _, track in tracks)
    return {"minutes": round(minutes, 2), "false_captions": count, "a_minute": round(count / minutes, 2)}


def _count(engine: Engine, track: Track) -> int:
    pipeline = engine.pipeline(Options())
    events = [event for frame in track.frames() for event in run_steps(pipeline.push(frame, Stopwatch())) or ()]
    events += run_steps(pipeline.flush(Stopwatch()))
    return sum(isinstance(event, Caption) and event.kind == "final" for event in events)
