"""What each of a busy server's frame rates costs in accuracy and saves in CPU time, for cameras and for keypoints.

The WLASL100 videos are played end to end, ten a stream, in a seeded order, as a 640×480 camera. The keypoints are those
that the tracker found at the full rate, so they stand for a client that tracks for itself and sends fewer frames.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import thread_time

from benchmarks.figures import Table, percent, ratio
from benchmarks.run import Run
from signserve.api.stream.load import RATE_SHARES
from signserve.bench.footage import load_footage
from signserve.captioning.configuration import Configuration
from signserve.captioning.session import StreamSession
from signserve.engine import Engine
from signserve.keypoints.formats.json_frame import frame_parts
from signserve.keypoints.track import Keypoints
from signserve.protocol import CaptionMessage, FrameMessage, KeypointsMessage
from signserve.runtime.steps import run_steps
from signserve.schemas import Options
from signserve.settings import Settings
from signserve.tracking.tracker import FPS
from signserve_training.error_rates import errors

CLIPS_A_STREAM = 10


def play(engine: Engine, frames: Sequence[FrameMessage], part: float) -> tuple[list[str], list[Keypoints | None]]:
    """The final glosses, and each frame's keypoints."""
    options = Options(vocabulary="wlasl100")
    session = StreamSession(engine.pipeline(options).run(), Configuration(options), engine.settings)
    session.rate.set_target(part)
    messages = []
    tracked = []
    for frame in frames:
        session.rate.frame_received()  # and never answered, as from a client that does not wait
        if not session.skip(frame):
            messages += run_steps(session.push(frame)).messages
        tracked.append(session.pipeline.keypoints)
    messages += run_steps(session.flush())
    finals = (message for message in messages if isinstance(message, CaptionMessage) and message.type == "final")
    return [final.gloss or "" for final in finals], tracked


def measure(run: Run) -> Iterator[Table]:
    engine = Engine(Settings(model=[run.model], device="cpu"))
    clips = run.videos()
    random.Random(0).shuffle(clips)
    wrong = defaultdict[tuple[str, int], list[tuple[int, int]]](list)
    cpu_ms = defaultdict[tuple[str, int], list[tuple[float, float]]](list)
    for start in range(0, len(clips), CLIPS_A_STREAM):
        paths, said = zip(*clips[start : start + CLIPS_A_STREAM], strict=True)
        footage = load_footage(paths, None)
        keypoints = list[KeypointsMessage]()
        for part in RATE_SHARES:
            fps = round(FPS * part)
            times = [n * 1000 / fps for n in range(int(footage.t_ms[-1] * fps / 1000))]
            pictures = [replace(footage.frame(t_ms), t_ms=t_ms) for t_ms in times]
            for kind, frames in (("Cameras", pictures), ("Keypoints", keypoints)):
                before = thread_time()
                glosses, tracked = play(engine, frames, part)
                cpu_ms[kind, fps].append((1000 * (thread_time() - before), footage.t_ms[-1] / 1000))
                wrong[kind, fps].append((errors(said, glosses), len(said)))
                if not keypoints:
                    keypoints += (
                        KeypointsMessage(k.t_ms, {"t_ms": k.t_ms, "width": 640, "height": 480, **frame_parts(k.points)})
                        for k in tracked
                        if k
                    )
    table = Table("rates", ["Input", "Frames a second", "Word error rate", "CPU ms a second"])
    for key in sorted(wrong, key=lambda key: (key[0], -key[1])):
        table.add(*key, percent(wrong[key]), ratio(cpu_ms[key], decimals=0))
    yield table
