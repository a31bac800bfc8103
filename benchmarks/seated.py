"""What a laptop's camera costs: top-1 on the WLASL100 videos, whole and cropped at the chest.

A sign stays in view if, in the uncropped video, its leading hand's knuckles are above the cut for most of the sign.
"""

from collections.abc import Iterable
from contextlib import closing

import numpy as np

from benchmarks.wlasl import arguments, percent, wlasl100_videos
from signserve.keypoints.sign import NoSignError, SignTable, find_sign
from signserve.keypoints.skeleton import KNUCKLES
from signserve.keypoints.track import Track
from signserve.media.frame import Frame
from signserve.media.video import read_video
from signserve.service.engine import Engine
from signserve.service.settings import Settings
from signserve.tracking.tracker import FPS

IN_VIEW_SHARE = 0.7


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cut", type=float, default=0.6, help="shoulder widths below the shoulders")
    options = parser.parse_args()
    engine = Engine(settings := Settings(model=[options.model]))
    model = engine.catalogue.model(None)
    scorer = engine.catalogue.scorer(model, "wlasl100")

    def track(frames: Iterable[Frame]) -> Track:
        with closing(engine.reader.new_extractor()) as extract:
            return Track.of(map(extract, frames))

    def gloss_of(found: Track) -> str | None:
        try:
            return model.recognise(model.prepare([find_sign(found)]), scorer)[0].best(1)[0][0]
        except NoSignError:
            return None

    results = []
    for path, gloss in wlasl100_videos(options.data, options.split):
        with path.open("rb") as file:
            frames = list(read_video(file, FPS, settings.max_clip_seconds, settings.max_pixels))
        sign = find_sign(whole := track(frames))
        heights = np.nan_to_num(SignTable([sign]).evenly(50)[0, :, KNUCKLES, 1], nan=np.inf).min(0)
        (_, shoulders), (_, unit) = sign.picture
        rows = round((shoulders + options.cut * unit) * frames[0].height)
        cropped = track(Frame(f.t_ms, f.pixels[:rows], f.width, min(rows, f.height)) for f in frames)
        results.append(
            ((heights < options.cut).mean() >= IN_VIEW_SHARE, gloss_of(whole) == gloss, gloss_of(cropped) == gloss)
        )
    for name, chosen in (("stay in view", [row for row in results if row[0]]), ("all", results)):
        before, after = percent([row[1] for row in chosen]), percent([row[2] for row in chosen])
        print(f"{name}: {len(chosen)} clips, whole {before}, cropped {after}")


if __name__ == "__main__":
    main()
