"""A whole file as a stream that never drops a frame: the captions of a recording, or the one phrase of a clip."""

from collections.abc import Callable
from contextlib import closing

from signserve.captioning.pipeline import CaptionPipeline
from signserve.captioning.transcripts import TranscriptBuilder
from signserve.captioning.writer import Messages
from signserve.inputs.file import InputFile
from signserve.inputs.framing import FramingTally
from signserve.protocol import MatchMessage, Notice
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import MatchResult, Reason, Transcript

_FRAMES_A_REPORT = 30


def caption_recording(
    pipeline: CaptionPipeline,
    file: InputFile,
    max_seconds: float,
    stopwatch: Stopwatch,
    on_progress: Callable[[float], object],
) -> Steps[Transcript]:
    """It keeps nothing but its captions. `on_progress` is told the share that is done, from the first frame on."""
    builder = TranscriptBuilder(pipeline.model_name)
    warnings, _ = yield from _play(pipeline, file, max_seconds, stopwatch, builder.add, on_progress)
    return builder.transcript().model_copy(update={"warnings": warnings})


def match_clip(
    pipeline: CaptionPipeline, file: InputFile, max_seconds: float, stopwatch: Stopwatch
) -> Steps[MatchResult]:
    """The pipeline expects one phrase. If several people take turns, it is the likeliest of theirs."""
    found: list[MatchMessage] = []

    def keep(messages: Messages) -> None:
        found.extend(each for each in messages if isinstance(each, MatchMessage) and each.alternatives)

    warnings, seen = yield from _play(pipeline, file, max_seconds, stopwatch, keep, lambda _: None)
    best = max(
        found, key=lambda each: each.alternatives[0].confidence, default=MatchMessage(match=None, alternatives=[])
    )
    reason: Reason = "unsure"
    if not found and pipeline.keypoints:
        if pipeline.options.reads_signs and not seen.has_body:
            reason = "no_person"
        elif not seen.has_hands:
            reason = "no_hands"
    return MatchResult(
        match=best.match,
        alternatives=best.alternatives,
        reason=None if best.match else reason,
        model=pipeline.model_name,
        timings_ms=stopwatch.milliseconds(),
        warnings=warnings,
    )


def _play(
    pipeline: CaptionPipeline,
    file: InputFile,
    max_seconds: float,
    stopwatch: Stopwatch,
    on_messages: Callable[[Messages], object],
    on_progress: Callable[[float], object],
) -> Steps[tuple[list[Notice], FramingTally]]:
    """Gives the warnings about the file, and what its frames had. `on_messages` is called after each frame."""
    tally = FramingTally()
    count = 0
    with closing(pipeline), closing(file.frames(pipeline.fps, max_seconds, stopwatch)) as frames:
        for frame in frames:
            if frame:
                on_messages((yield from pipeline.push(frame, stopwatch)) or [])
                if pipeline.keypoints:
                    tally.add(pipeline.keypoints)
                if count % _FRAMES_A_REPORT == 0:
                    on_progress(file.progress)
                count += 1
            yield None
        on_messages((yield from pipeline.flush(stopwatch)))
    return [*file.warnings, *tally.warnings(needs_body=pipeline.options.reads_signs)], tally
