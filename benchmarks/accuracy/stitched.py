"""Word error rate and caption delay on stitched signs, whose true ends are known, with pauses and without.

Each signer's WLASL100 clips are stitched five at a time and fed to the server's own captioner at 15 fps. The
delay is in the stream's time, from a sign's last frame to the frame that brought its final caption.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.figures import Table, percent
from benchmarks.run import Run
from signserve.engine import Engine
from signserve.keypoints.sign import Sign
from signserve.practice.animation import as_track
from signserve.protocol import CaptionMessage
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.samples import read_samples
from signserve_training.data.stitching import stitch
from signserve_training.error_rates import errors
from signserve_training.evaluation.replay import replay
from signserve_training.grouping import grouped

FPS = 15
DRAWS = 2
_MOVE_MS = 100


def at_pace(sign: Sign, pace: float | None) -> Sign:
    """Its stroke alone, in the time that is left beside a move to the next sign."""
    if pace is None:
        return sign
    margin_ms = 0.15 * (sign.end_ms - sign.start_ms)
    stroke = sign.between(sign.start_ms + margin_ms, sign.end_ms - margin_ms)
    return replace(stroke, start_ms=0, end_ms=1000 / pace - _MOVE_MS)


def measure(run: Run) -> Iterator[Table]:
    engine = Engine(Settings(model=[run.model]))
    glosses = engine.models.get().manifest.vocabularies["wlasl100"]
    clips = [clip for clip in run.clips("wlasl") if clip.gloss in glosses]
    by_signer = grouped(read_samples(clips, engine.settings)[0], lambda sample: sample.clip.signer)
    table = Table("stitched", ["Signing", "Signs", "Word error rate", "Median delay, ms", "90% of delays, ms"])
    for name, pauses, pace in (("With pauses", 1, None), ("No pauses", 0, None), ("Two signs a second", 0, 2)):
        rng = np.random.default_rng(0)
        wrong = []
        delays = []
        for samples in [*by_signer.values()] * DRAWS:
            for numbers in np.array_split(rng.permutation(len(samples)), -(-len(samples) // 5)):
                said = [samples[n].clip.gloss for n in numbers]
                stitched = stitch([at_pace(samples[n].sign, pace) for n in numbers], FPS, rng, pauses=pauses)
                track = as_track(stitched.skeletons, FPS)
                heard = [
                    (message.gloss or "", t_ms)
                    for t_ms, message in replay(engine.pipeline(Options(vocabulary="wlasl100")).run(), track)
                    if isinstance(message, CaptionMessage) and message.type == "final"
                ]
                wrong.append((errors(said, [gloss for gloss, _ in heard]), len(said)))
                for gloss, end in zip(said, stitched.ends, strict=True):
                    delays += sorted((t_ms - track.t_ms[end] for got, t_ms in heard if got == gloss), key=abs)[:1]
        table.add(name, f"{DRAWS} × {len(clips)}", percent(wrong), *map(round, np.percentile(delays, [50, 90])))
    yield table
