"""A data set made ready: its clips read, cut to their signs, split, and numbered by class."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.sign import Sign, find_sign
from signserve.keypoints.track import Track
from signserve.recognition.vocabularies import clean_gloss, tidy_gloss
from signserve.service.settings import Settings
from signserve_training.datasets.clips import Clip, DataSet, Excerpt, Split
from signserve_training.datasets.extraction import extract_all
from signserve_training.datasets.splits import assign_splits
from signserve_training.progress import console, progress_bar
from signserve_training.recipe import Recipe

_MOST_NAMED = 30


@dataclass(frozen=True)
class Sample:
    clip: Clip
    track: Track
    sign: Sign


@dataclass(frozen=True)
class Skipped:
    clip: Clip
    reason: str


@dataclass(frozen=True)
class Corpus:
    samples: list[Sample]
    skipped: list[Skipped]
    glosses: list[str]
    vocabularies: dict[str, list[str]]

    def split(self, name: Split) -> list[Sample]:
        return [sample for sample in self.samples if sample.clip.split == name]

    @cached_property
    def classes(self) -> list[tuple[int, str]]:
        """A gloss's number and a variant, for each way that the training clips make a gloss."""
        number = {gloss: n for n, gloss in enumerate(self.glosses)}
        return sorted({(number[sample.clip.gloss], sample.clip.variant) for sample in self.split("train")})

    def labels(self) -> list[list[int]]:
        """Each training sample's classes: its own first, then those of the same recording under other glosses."""
        number = {(self.glosses[gloss], variant): n for n, (gloss, variant) in enumerate(self.classes)}
        clips = [sample.clip for sample in self.split("train")]
        own, shared = [number[clip.gloss, clip.variant] for clip in clips], defaultdict(set)
        for clip, label in zip(clips, own, strict=True):
            if clip.duplicate_group:
                shared[clip.duplicate_group].add(label)
        return [[label, *sorted(shared[c.duplicate_group] - {label})] for c, label in zip(clips, own, strict=True)]

    def fingerprint(self) -> str:
        listing = [(s.clip.name, s.clip.gloss, s.clip.variant, s.clip.split) for s in self.samples]
        return hashlib.sha256(repr(listing).encode()).hexdigest()


def prepare_corpus(data: DataSet, recipe: Recipe, settings: Settings) -> Corpus:
    options = recipe.data
    left_out = set(data.glosses[slice(*options.leave_out)])
    wanted = set(data.glosses[: options.first_glosses]) - left_out
    # A recording of a sign that is left out must not come back in under another gloss.
    banned = {clip.duplicate_group for clip in data.clips if clip.gloss in left_out} - {""}
    clips = [clip for clip in data.clips if clip.gloss in wanted and clip.duplicate_group not in banned]
    if options.track_videos:
        clips += [replace(clip, source=clip.video) for clip in clips if clip.video and clip.split == "train"]
    samples, skipped = read_samples(clips, settings)
    split = assign_splits([sample.clip for sample in samples], options.val_share, recipe.seed)
    samples = [replace(sample, clip=clip) for sample, clip in zip(samples, split, strict=True)]
    trained = {sample.clip.gloss for sample in samples if sample.clip.split == "train"}
    untrained = [sample for sample in samples if sample.clip.gloss not in trained]
    skipped += announce([Skipped(sample.clip, "Its sign has no training clip.") for sample in untrained])
    if len(trained) < 2:
        raise SignserveError("too_little_data", "Training needs readable clips of at least two signs.")

    def known(glosses: Sequence[str]) -> list[str]:
        return [gloss for gloss in dict.fromkeys(map(tidy_gloss, glosses)) if gloss in trained]

    vocabularies = {name: known(glosses) for name, glosses in data.vocabularies.items()}
    vocabularies = {name: glosses for name, glosses in vocabularies.items() if 0 < len(glosses) < len(trained)}
    return Corpus([s for s in samples if s.clip.gloss in trained], skipped, known(data.glosses), vocabularies)


def read_tracks(clips: Sequence[Clip], settings: Settings) -> tuple[list[tuple[Clip, Track]], list[Skipped]]:
    paths = list(dict.fromkeys(clip.source.path for clip in clips if isinstance(clip.source, Excerpt)))
    with progress_bar() as progress:
        found = dict(progress.track(extract_all(paths, settings), len(paths), description="Finding keypoints"))
    tracks, skipped = [], []
    for clip in clips:
        source = clip.source
        try:
            tracks.append((clip, _cut(found[source.path], source) if isinstance(source, Excerpt) else source()))
        except (SignserveError, OSError) as error:
            skipped.append(Skipped(clip, str(error)))
    return tracks, skipped


def read_samples(clips: Sequence[Clip], settings: Settings) -> tuple[list[Sample], list[Skipped]]:
    """A clip that cannot be used is named on the terminal, and returned with the reason."""
    (tracks, skipped), samples = read_tracks(clips, settings), []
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
    kept = (track.t_ms >= excerpt.start_ms) & (track.t_ms <= excerpt.end_ms)
    # Most copies of WLASL hold clips that are already cut, which then end before their stated stretch begins.
    return (
        track
        if track.t_ms[-1] < excerpt.start_ms + 200
        else replace(track, t_ms=track.t_ms[kept], points=track.points[kept])
    )


def announce(skipped: list[Skipped]) -> list[Skipped]:
    for skip in skipped[:_MOST_NAMED]:
        console.print(f"Skipped {skip.clip.name}: {skip.reason}")
    if len(skipped) > _MOST_NAMED:
        console.print(f"Skipped {len(skipped) - _MOST_NAMED} more clips.")
    return skipped
