"""How many captions a model gives footage in which nobody signs."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.dataset import Clip
from signserve_training.data.samples import announce, read_tracks
from signserve_training.evaluation.replay import final_captions, minutes


def false_captions(clips: Sequence[Clip], settings: Settings) -> dict[str, Any]:
    """As a stream of the first of the settings' models would, with all its signs."""
    tracks, skipped = read_tracks(clips, settings, any_length=True)
    announce(skipped)
    length = minutes([track for _, track in tracks])
    if not length:
        raise SignserveError("nothing_to_score", "None of the footage with no signing could be read.")
    with closing(Engine(settings)) as engine:
        count = sum(len(final_captions(engine.pipeline(Options()).run(), track)) for _, track in tracks)
    return {"minutes": round(length, 2), "false_captions": count, "a_minute": round(count / length, 2)}
