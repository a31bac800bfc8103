"""Captions a whole recording: a stream that never drops a frame, and keeps nothing but its captions."""

import os
from collections.abc import Generator
from contextlib import closing
from typing import IO

from signserve.recognition.captions import Caption, Events
from signserve.service.captioning import Captioning
from signserve.service.engine import Engine
from signserve.service.schemas import CaptionMessage, Options, Transcript
from signserve.service.stopwatch import Stopwatch

_FRAMES_A_SLICE = 30


def caption_recording(
    engine: Engine, file: IO[bytes], options: Options, stopwatch: Stopwatch
) -> Generator[float | Transcript, None, None]:
    """Yields the share of the file that is read, after each slice of work, and at last the transcript."""
    finals: list[CaptionMessage] = []
    size = max(file.seek(0, os.SEEK_END), 1)
    file.seek(0)

    def keep(events: Events | None) -> None:
        finals.extend(CaptionMessage.of(e) for e in events or () if isinstance(e, Caption) and e.kind == "final")

    with closing(Captioning(engine, options)) as captioning:
        frames = engine.reader.frames(file, captioning.fps, engine.settings.max_recording_seconds, stopwatch)
        for number, frame in enumerate(frames):
            keep(captioning.push(frame, stopwatch))
            if number % _FRAMES_A_SLICE == 0:
                yield min(file.tell() / size, 1)
        keep(captioning.flush(stopwatch))
    yield Transcript(model=captioning.model.manifest.name, captions=finals)
