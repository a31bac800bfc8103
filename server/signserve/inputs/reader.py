"""A clip, as a video or a keypoint file, to its keypoints."""

import math
from collections.abc import Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from typing import IO

from signserve.inputs.file import InputFile
from signserve.inputs.framing import FramingTally
from signserve.inputs.preparation import FramePreparer
from signserve.keypoints.formats.writer import KeypointFormat, write_keypoints
from signserve.keypoints.plausibility import without_body
from signserve.keypoints.track import Keypoints, Track
from signserve.keypoints.turns import NewRater, main_signer
from signserve.recognition.tagger import load_tagger
from signserve.runtime.providers import Provider, choose_provider
from signserve.runtime.steps import Steps, run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import InputOptions, Notice, Region
from signserve.settings import Settings
from signserve.tracking.extractors import Extractor, extractor_factory
from signserve.tracking.tracker import FPS
from signserve.tracking.view import View


@dataclass(frozen=True)
class TrackedClip:
    """`track` is one person's: of several, whoever signed for longest."""

    track: Track
    warnings: list[Notice]


class TrackReader:
    def __init__(self, settings: Settings, provider: Provider | None = None) -> None:
        self._settings = settings
        provider = provider or choose_provider(settings.device, settings.recogniser_device)
        self._new_extractor = extractor_factory(
            settings.extractor, settings.cache_dir, provider.name, settings.networks
        )
        self.tagger = cache(partial(load_tagger, settings.tagger, provider.for_models))  # at its first use

    def new_extractor(
        self, spelling: bool = False, region: Region | None = None, new_rater: NewRater | None = None
    ) -> Extractor:
        return View(self._new_extractor(spelling, new_rater), region)

    def read(self, file: IO[bytes], options: InputOptions | None = None) -> Track:
        """A clip's keypoints."""
        return run_steps(self.reading(file, options or InputOptions(), Stopwatch())).track

    def read_recording(self, file: IO[bytes], options: InputOptions | None = None) -> Track:
        """Of any length. Each frame has whoever signs then, as a caption would."""
        reader = self.without_limits()
        source = InputFile(file, options := options or InputOptions(), reader._settings)
        return Track.of(run_steps(reader._keypoints(source, options, Stopwatch(), FramingTally())))

    def reading(self, file: IO[bytes], options: InputOptions, stopwatch: Stopwatch) -> Steps[TrackedClip]:
        source = InputFile(file, options, self._settings)
        tally = FramingTally()
        frames = main_signer((yield from self._keypoints(source, options, stopwatch, tally)))
        if tally.head_is_out:
            frames = list(map(without_body, frames))
        return TrackedClip(Track.of(frames), [*source.warnings, *tally.warnings(needs_body=options.reads_signs)])

    def extracting(
        self,
        file: IO[bytes],
        options: InputOptions,
        stopwatch: Stopwatch,
        warnings: Sequence[Notice] = (),
        kind: KeypointFormat = "json",
    ) -> Steps[bytes]:
        """A clip's keypoint file, which has each frame's signer."""
        frames = yield from self._keypoints(
            InputFile(file, options, self._settings), options, stopwatch, FramingTally()
        )
        return (yield from write_keypoints(frames, kind, warnings))

    def without_limits(self) -> "TrackReader":
        """For a user's own long recordings, in their own process."""
        reader = copy(self)
        reader._settings = self._settings.model_copy(update={"max_clip_seconds": math.inf, "max_json_bytes": 1 << 40})
        return reader

    def _keypoints(
        self, source: InputFile, options: InputOptions, stopwatch: Stopwatch, tally: FramingTally
    ) -> Steps[list[Keypoints]]:
        found = []
        frames = source.frames(FPS, self._settings.max_clip_seconds, stopwatch)
        with closing(FramePreparer(options, self.new_extractor, self.tagger)) as prepare, closing(frames):
            for frame in frames:
                if frame:
                    found.append((yield from prepare(frame, stopwatch)))
                    tally.add(found[-1])
                yield None
        return found
