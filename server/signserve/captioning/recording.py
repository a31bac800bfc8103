"""Captions a whole recording: a stream that never drops a frame, and keeps nothing but its captions."""

from collections.abc import Callable
from contextlib import closing

from signserve.captioning.pipeline import CaptionPipeline
from signserve.captioning.transcripts import TranscriptBuilder
from signserve.inputs.file import InputFile
from signserve.inputs.framing import FramingTally
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Transcript

_FRAMES_A_REPORT = 30


def caption_recording(
    pipeline: CaptionPipeline,
    file: InputFile,
    max_seconds: float,
    stopwatch: Stopwatch,
    on_progress: Callable[[float], object],
) -> Steps[Transcript]:
    """`on_progress` is told the share of the file that is done, from the first frame on."""
    tally = FramingTally()
    builder = TranscriptBuilder(pipeline.model_name)
    count = 0
    with closing(pipeline), closing(file.frames(pipeline.fps, max_seconds, stopwatch)) as frames:
        for frame in frames:
            if frame:
                builder.add((yield from pipeline.push(frame, stopwatch)) or ())
                if pipeline.keypoints:
                    tally.add(pipeline.keypoints)
                if count % _FRAMES_A_REPORT == 0:
                    on_progress(file.progress)
                count += 1
            yield None
        builder.add((yield from pipeline.flush(stopwatch)))
    transcript = builder.transcript()
    transcript.warnings = [*file.warnings, *tally.warnings(needs_body=pipeline.options.reads_signs)]
    return transcript
