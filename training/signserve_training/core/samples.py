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
_SLACK_MS = 150  # two of the tracker's frames


@dataclass(frozen=True)
class Sample:
    clip: Clip
    track: Track
    sign: Sign


@dataclass(frozen=True)
class Skipped:
    clip: Clip
    reason: str


def read_tracks(
    clips: Sequence[Clip], settings: Settings, *, any_length: bool = False
) -> tuple[list[tuple[Clip, Track]], list[Skipped]]:
    paths = list(dict.fromkeys(clip.source.path for clip in clips if isinstance(clip.source, Excerpt)))
    long = {clip.source.path for clip in clips if isinstance(clip.source, Excerpt) and clip.source.is_cut}
    with progress_bar() as progress:
        found = dict(
            progress.track(
                extract_all(paths, settings, set(paths) if any_length else long),
                len(paths),
                description="Finding keypoints",
            )
        )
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
    # A file that is already trimmed is too short for its stated stretch, or just as long.
    stated_end_ms = excerpt.end_ms if np.isfinite(excerpt.end_ms) else excerpt.start_ms + 2 * _SLACK_MS
    is_trimmed = track.t_ms[-1] < max(stated_end_ms - _SLACK_MS, stated_end_ms - excerpt.start_ms + _SLACK_MS)
    if not excerpt.is_cut or (excerpt.may_be_trimmed and is_trimmed):
        return track
    part = track.between(excerpt.start_ms, excerpt.end_ms)
    if not len(part.t_ms):
        fault = f"It has no frame from {excerpt.start_ms / 1000:g} s to {excerpt.end_ms / 1000:g} s"
        advice = "Times are in seconds, unless the column's name ends in ms."
        raise SignserveError("unreadable", f"{fault}; the last is at {track.t_ms[-1] / 1000:.1f} s. {advice}")
    return part


def announce(skipped: list[Skipped]) -> list[Skipped]:
    for skip in skipped[:_MAX_NAMED]:
        console.print(f"Skipped {skip.clip.name}: {skip.reason}")
    if len(skipped) > _MAX_NAMED:
        console.print(f"Skipped {len(skipped) - _MAX_NAMED} more clips.")
    return skipped
