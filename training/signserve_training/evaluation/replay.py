"""Plays a recording through the server's own pipeline. Evaluation, calibration and the benchmarks all use this."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from signserve.captioning.pipeline import CaptionPipeline
from signserve.inputs.preparation import RawFrame
from signserve.keypoints.track import Track
from signserve.media.frame import Frame, FrameSampler
from signserve.protocol import CaptionMessage, ServerMessage
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch

Recording = Track | Iterable[RawFrame]


def replay(pipeline: CaptionPipeline, recording: Recording) -> Iterator[tuple[float, ServerMessage]]:
    """Each message, with the time of the frame that brought it. Frames come at the rate that a stream asks for."""
    frames = ([frame] for frame in recording.frames()) if isinstance(recording, Track) else recording
    sampler = FrameSampler(pipeline.fps)
    stopwatch = Stopwatch()
    t_ms = 0.0
    with closing(pipeline):
        for frame in frames:
            if sampler.wants(t_ms := (frame if isinstance(frame, Frame) else frame[0]).t_ms):
                yield from ((t_ms, message) for message in run_steps(pipeline.push(frame, stopwatch)) or ())
        yield from ((t_ms, message) for message in run_steps(pipeline.flush(stopwatch)))


def final_captions(pipeline: CaptionPipeline, recording: Recording) -> list[CaptionMessage]:
    messages = (message for _, message in replay(pipeline, recording))
    return [message for message in messages if isinstance(message, CaptionMessage) and message.type == "final"]


def minutes(tracks: Sequence[Track]) -> float:
    return sum(float(track.t_ms[-1] - track.t_ms[0]) for track in tracks) / 60_000
