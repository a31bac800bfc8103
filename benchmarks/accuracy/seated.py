"""What a laptop's camera costs: top-1 on the WLASL100 videos, whole and cropped at the chest.

A hand is in view if, in the uncropped video, its knuckles are above the cut for most of the time that it is up.
"""

from collections.abc import Iterable
from contextlib import closing

import numpy as np

from benchmarks.wlasl import arguments, percent, videos
from signserve.engine import Engine
from signserve.keypoints.sign import NoSignError, SignTable, find_sign
from signserve.keypoints.skeleton import KNUCKLES
from signserve.keypoints.track import Track
from signserve.media.frame import Frame
from signserve.media.video import read_video
from signserve.runtime.steps import run_steps
from signserve.settings import Settings
from signserve.tracking.tracker import FPS

IN_VIEW_SHARE = 0.7
TAKES_PART = 0.5  # a hand that is up for this share of a sign


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cut", type=float, default=0.6, help="shoulder widths below the shoulders")
    options = parser.parse_args()
    engine = Engine(settings := Settings(model=[options.model]))
    model = engine.models.for_single_signs()
    scorer = engine.vocabularies.load(model, "wlasl100").result().scorer

    def track(frames: Iterable[Frame]) -> Track:
        with closing(engine.reader.new_extractor()) as extract:
            return Track.of(run_steps(extract.step(frame)) for frame in frames)

    def gloss_of(found: Track) -> str | None:
        try:
            return run_steps(model.recognise((find_sign(found), scorer, "auto"))).best(1)[0].gloss
        except NoSignError:
            return None

    results: dict[str, list[tuple[bool, bool]]] = {"every signing hand in view": [], "a hand in view": [], "all": []}
    for path, gloss in videos(options.data, options.split):
        with path.open("rb") as file:
            frames = list(read_video(file, FPS, settings.max_clip_seconds, settings.max_pixels))
        sign = find_sign(whole := track(frames))
        heights = SignTable([sign]).evenly(50)[0, :, KNUCKLES, 1]
        above = heights < options.cut
        up = np.isfinite(heights)
        every = all(above[n].sum() >= IN_VIEW_SHARE * up[n].sum() for n in (0, 1) if up[n].mean() >= TAKES_PART)
        (_, shoulders), (_, unit) = sign.picture
        rows = round((shoulders + options.cut * unit) * frames[0].height)
        cropped = track(Frame(f.t_ms, f.pixels[:rows], f.width, min(rows, f.height)) for f in frames)
        hits = gloss_of(whole) == gloss, gloss_of(cropped) == gloss
        for name, counts in zip(results, (every, above.any(0).mean() >= IN_VIEW_SHARE, True), strict=True):
            results[name] += [hits] if counts else []
    for name, rows in results.items():
        before, after = percent([row[0] for row in rows]), percent([row[1] for row in rows])
        print(f"{name}: {len(rows)} clips, whole {before}, cropped {after}")


if __name__ == "__main__":
    main()
