"""Word error rate and caption delay on stitched signs, whose true ends are known, with pauses and without.

Each signer's WLASL100 clips are stitched five at a time and fed to the server's own captioner at 15 fps. The
delay is in the stream's time, from a sign's last frame to the frame that brought its final caption.
"""

from collections import defaultdict
from dataclasses import replace
from time import thread_time

import numpy as np

from benchmarks.wlasl import arguments
from signserve.engine import Engine
from signserve.keypoints.sign import Sign
from signserve.practice.animation import as_track
from signserve.protocol import CaptionMessage
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import read_samples
from signserve_training.data.stitching import stitch
from signserve_training.error_rates import errors
from signserve_training.evaluation.replay import replay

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


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--pace", type=float, help="signs a second; by default about as recorded")
    options = parser.parse_args()
    engine = Engine(Settings(model=[options.model]))
    data = read_data_set(options.data)
    by_signer = defaultdict(list)
    clips = [clip for clip in data.clips if clip.split == options.split and clip.gloss in data.glosses[:100]]
    for sample in read_samples(clips, engine.settings)[0]:
        by_signer[sample.clip.signer].append(sample)
    for name, pauses in (("with pauses", 1), ("without pauses", 0)):
        rng = np.random.default_rng(0)
        wrong = 0
        delays = []
        frames = 0
        start = thread_time()
        for samples in [*by_signer.values()] * DRAWS:
            for numbers in np.array_split(rng.permutation(len(samples)), -(-len(samples) // 5)):
                said = [samples[n].clip.gloss for n in numbers]
                stitched = stitch([at_pace(samples[n].sign, options.pace) for n in numbers], FPS, rng, pauses=pauses)
                track = as_track(stitched.skeletons, FPS)
                heard = [
                    (message.gloss or "", t_ms)
                    for t_ms, message in replay(engine.pipeline(Options(vocabulary="wlasl100")).run(), track)
                    if isinstance(message, CaptionMessage) and message.type == "final"
                ]
                wrong = wrong + errors(said, [gloss for gloss, _ in heard])
                frames = frames + len(track.t_ms)
                for gloss, end in zip(said, stitched.ends, strict=True):
                    delays += sorted((t_ms - track.t_ms[end] for got, t_ms in heard if got == gloss), key=abs)[:1]
        median, high = np.percentile(delays, [50, 90])
        print(
            f"{name}: WER {wrong / len(clips) / DRAWS:.1%} over {DRAWS} × {len(clips)} signs; "
            f"delay median {median:.0f} ms, 90% {high:.0f} ms; "
            f"{1000 * (thread_time() - start) / frames:.1f} ms of CPU a frame"
        )


if __name__ == "__main__":
    main()
