"""Captions a whole recording: a stream that never drops a frame, and keeps nothing but its captions."""

from collections.abc import Callable
from contextlib import closing
from typing import IO

from signserve.captioning.captioner import Caption, Events
from signserve.captioning.hints import FramingTally
from signserve.captioning.pipeline import CaptionPipeline
from signserve.captioning.transcripts import Kept, transcript_of
from signserve.engine import Engine
from signserve.inputs.file import InputFile
from signserve.protocol import Pause, Unknown
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Transcript

_FRAMES_A_REPORT = 30


def caption_recording(
    engine: Engine,
    pipeline: CaptionPipeline,
    file: IO[bytes],
    stopwatch: Stopwatch,
    on_progress: Callable[[float], object],
) -> Steps[Transcript]:
    """`on_progress` is told the share of the file that is done, from the first frame on."""
    source = InputFile(file, pipeline.options, engine.settings)
    tally = FramingTally()
    count = 0
    kept: list[Kept] = []

    def keep(events: Events | None) -> None:
        for event in events or ():
            if isinstance(event, Unknown | Pause):
                kept.append(event)
            elif isinstance(event, Caption) and event.kind == "final":
                kept.append(event.message())

    max_seconds = engine.settings.max_recording_seconds
    with closing(pipeline), closing(source.frames(pipeline.fps, max_seconds, stopwatch)) as frames:
        for frame in frames:
            if frame:
                keep((yield from pipeline.push(frame, stopwatch)))
                if pipeline.keypoints:
                    tally.add(pipeline.keypoints)
                if count % _FRAMES_A_REPORT == 0:
                    on_progress(source.progress)
                count += 1
            yield None
        keep((yield from pipeline.flush(stopwatch)))
    transcript = transcript_of(pipeline.model_name, kept)
    transcript.warnings = [*source.warnings, *tally.warnings(needs_body=pipeline.needs_body)]
    return transcript
