"""Captions a whole recording: a stream that never drops a frame, and keeps nothing but its captions."""

import os
from collections.abc import Callable
from contextlib import closing
from typing import IO

from signserve.protocol import Unknown
from signserve.recognition.captioner import Caption, Events
from signserve.runtime.steps import Steps
from signserve.schemas import Transcript
from signserve.service.engine import Engine
from signserve.service.pipeline import CaptionPipeline
from signserve.service.stopwatch import Stopwatch

_FRAMES_A_REPORT = 30


def caption_recording(
    engine: Engine,
    pipeline: CaptionPipeline,
    file: IO[bytes],
    stopwatch: Stopwatch,
    on_progress: Callable[[float], object],
) -> Steps[Transcript]:
    """`on_progress` is told the share of the file that is read, from the first frame on."""
    transcript = Transcript(model=pipeline.model_name, captions=[])
    size = max(file.seek(0, os.SEEK_END), 1)
    file.seek(0)

    def keep(events: Events | None) -> None:
        for event in events or ():
            if isinstance(event, Unknown):
                transcript.unknown.append(event)
            elif isinstance(event, Caption) and event.kind == "final":
                transcript.captions.append(event.message())

    with closing(pipeline):
        frames = engine.reader.frames(file, pipeline.fps, engine.settings.max_recording_seconds, stopwatch)
        for number, frame in enumerate(frames):
            keep((yield from pipeline.push(frame, stopwatch)))
            if number % _FRAMES_A_REPORT == 0:
                on_progress(min(file.tell() / size, 1))
            yield None
        keep((yield from pipeline.flush(stopwatch)))
    return transcript
