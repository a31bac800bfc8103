"""Reads clips into keypoint tracks, and names those that cannot be used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.sign import Sign, find_sign
from signserve.keypoints.track import Track
from signserve.recognition.vocabulary_store import clean_gloss
from signserve.service.settings import Settings
from signserve_training.core.dataset import Clip, Excerpt
from signserve_training.core.extraction import extract_all
from signserve_training.core.progress import console, progress_bar

_MAX_NAMED = 30


@dataclass(frozen=True)
class Sample:
    clip: Clip
    track: Track
    sign: Sign


@dataclass(frozen=True)
class Skipped:
    clip: Clip
    reason: str


def read_tracks(clips: Sequence[Clip], settings: Settings) -> tuple[list[tuple[Clip, Track]], list[Skipped]]:
    paths = list(dict.fromkeys(clip.source.path for clip in clips if isinstance(clip.source, Excerpt)))
    with progress_bar() as progress:
        found = dict(progress.track(extract_all(paths, settings), len(paths), description="Finding keypoints"))
    tracks = []
    skipped = []
    for clip in clips:
        source = clip.source
        try:
            tracks.append((clip, _cut(found[source.path], source) if isinstance(source, Excerpt) else source()))
        except (SignserveError, OSError) as error:
            skipped.append(Skipped(clip, str(error)))
    return tracks, skipped


def read_samples(clips: Sequence[Clip], settings: Settings) -> tuple[list[Sample], list[Skipped]]:
    """A clip that cannot be used is named on the terminal, and returned with the reason."""
    tracks, skipped = read_tracks(clips, settings)
    samples = []
    with progress_bar() as progress:
        for clip, track in progress.track(tracks, description="Cutting out the signs"):
            try:
                samples.append(Sample(replace(clip, gloss=clean_gloss(clip.gloss)), track, find_sign(track)))
            except SignserveError as error:
                skipped.append(Skipped(clip, str(error)))
    return samples, announce(skipped)


def _cut(track: Track | str, excerpt: Excerpt) -> Track:
    if isinstance(track, str):
        raise SignserveError("unreadable", track)
    if excerpt.start_ms == 0 and np.isinf(excerpt.end_ms):
        return track
    # Most copies of WLASL hold clips that are already cut, which then end before their stated stretch begins.
    return track if track.t_ms[-1] < excerpt.start_ms + 200 else track.between(excerpt.start_ms, excerpt.end_ms)


def announce(skipped: list[Skipped]) -> list[Skipped]:
    for skip in skipped[:_MAX_NAMED]:
        console.print(f"Skipped {skip.clip.name}: {skip.reason}")
    if len(skipped) > _MAX_NAMED:
        console.print(f"Skipped {len(skipped) - _MAX_NAMED} more clips.")
    return skipped
