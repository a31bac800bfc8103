"""Reads clips into keypoint tracks, and names those that cannot be used."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.sign import Sign, find_sign
from signserve.keypoints.track import Track
from signserve.schemas import InputOptions
from signserve.settings import Settings
from signserve.vocabulary.glosses import clean_gloss
from signserve_training.console import console, progress_bar
from signserve_training.data.dataset import Clip, Excerpt
from signserve_training.data.extraction import extract_all
from signserve_training.data.spool import Spool, SpoolError

T = TypeVar("T")

_MAX_NAMED = 30
_SLACK_MS = 150  # two of the tracker's frames


@dataclass(frozen=True, slots=True)
class Sample:
    clip: Clip
    read_track: Callable[[], Track]
    read_sign: Callable[[], Sign]

    @property
    def track(self) -> Track:
        return self.read_track()

    @property
    def sign(self) -> Sign:
        return self.read_sign()


@dataclass(frozen=True)
class Skipped:
    clip: Clip
    reason: str


def read_tracks(
    clips: Sequence[Clip], settings: Settings, *, any_length: bool = False
) -> tuple[list[tuple[Clip, Track]], list[Skipped]]:
    """All in memory."""
    return _read_each(clips, settings, lambda clip, track: (clip, track), any_length=any_length)


def read_samples(
    clips: Sequence[Clip], settings: Settings, view: InputOptions | None = None
) -> tuple[list[Sample], list[Skipped]]:
    """Their keypoints stay on disk. `view` gives every file its `mirrored` and `region`."""
    spool = Spool()

    def sample(clip: Clip, track: Track) -> Sample:
        gloss = sys.intern(clean_gloss(clip.gloss))
        read_sign = spool.keep(find_sign(track))
        read_track = spool.keep(track)
        source = clip.source if isinstance(clip.source, Excerpt) else read_track  # so its file is parsed only once
        return Sample(replace(clip, gloss=gloss, source=source), read_track, read_sign)

    return _read_each(clips, settings, sample, view=view)


def _read_each(
    clips: Sequence[Clip],
    settings: Settings,
    use: Callable[[Clip, Track], T],
    *,
    any_length: bool = False,
    view: InputOptions | None = None,
) -> tuple[list[T], list[Skipped]]:
    """What `use` makes of each clip's track, in order. One that cannot be used is named, and returned with why."""
    found = {}
    skipped = {}
    readers = _readers(clips, settings, any_length, view or InputOptions())
    with progress_bar() as progress:
        for n, read in progress.track(readers, len(clips), description="Reading clips"):
            try:
                found[n] = use(clips[n], read())
            except SpoolError:
                raise
            except (SignserveError, OSError) as error:
                skipped[n] = Skipped(clips[n], str(error))
    return [found[n] for n in sorted(found)], announce([skipped[n] for n in sorted(skipped)])


def _readers(
    clips: Sequence[Clip], settings: Settings, any_length: bool, view: InputOptions
) -> Iterator[tuple[int, Callable[[], Track]]]:
    """Each clip's number, and a function for its track. A file is tracked once for all its clips."""
    excerpts = defaultdict(list)
    for n, clip in enumerate(clips):
        if isinstance(clip.source, Excerpt):
            excerpts[clip.source.path].append((n, clip.source))
        else:
            yield n, clip.source
    long = {path for path, listed in excerpts.items() if any_length or any(each.is_cut for _, each in listed)}
    options = cache(lambda fps, aspect: view.model_copy(update={"fps": fps, "aspect": aspect}))
    files = {path: options(first.fps, first.aspect) for path, ((_, first), *_) in excerpts.items()}
    for path, track in extract_all(files, settings, long):
        yield from ((n, partial(_cut, track, excerpt)) for n, excerpt in excerpts[path])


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
        advice = "Times are in seconds, unless their heading or --time-unit says otherwise."
        raise SignserveError("unreadable", f"{fault}; the last is at {track.t_ms[-1] / 1000:.1f} s. {advice}")
    return part


def announce(skipped: list[Skipped]) -> list[Skipped]:
    for skip in skipped[:_MAX_NAMED]:
        console.print(f"Skipped {skip.clip.name}: {skip.reason}")
    if len(skipped) > _MAX_NAMED:
        console.print(f"Skipped {len(skipped) - _MAX_NAMED} more clips.")
    return skipped
