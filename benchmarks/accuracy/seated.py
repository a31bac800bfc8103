"""What a laptop's camera costs: top-1 on the WLASL100 videos, whole and cropped at the chest.

A hand is in view if, in the uncropped video, its knuckles are above the cut for most of the time that it is up.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np

from benchmarks.figures import Table, share
from benchmarks.run import Run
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
CUT = 0.6  # shoulder widths below the shoulders


def measure(run: Run) -> Iterator[Table]:
    engine = Engine(settings := Settings(model=[run.model]))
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

    results: dict[str, list[tuple[bool, bool]]] = {"Every signing hand in view": [], "A hand in view": [], "All": []}
    for path, gloss in run.videos():
        with path.open("rb") as file:
            frames = list(read_video(file, FPS, settings.max_clip_seconds, settings.max_pixels))
        sign = find_sign(whole := track(frames))
        heights = SignTable([sign]).evenly(50)[0, :, KNUCKLES, 1]
        above = heights < CUT
        up = np.isfinite(heights)
        every = all(above[n].sum() >= IN_VIEW_SHARE * up[n].sum() for n in (0, 1) if up[n].mean() >= TAKES_PART)
        (_, shoulders), (_, unit) = sign.picture
        rows = round((shoulders + CUT * unit) * frames[0].height)
        cropped = track(Frame(f.t_ms, f.pixels[:rows], f.width, min(rows, f.height)) for f in frames)
        hits = gloss_of(whole) == gloss, gloss_of(cropped) == gloss
        for name, counts in zip(results, (every, above.any(0).mean() >= IN_VIEW_SHARE, True), strict=True):
            results[name] += [hits] if counts else []
    table = Table("seated", ["Signs", "Clips", "Top-1, whole", "Top-1, cropped"])
    for name, rows in results.items():
        table.add(name, len(rows), *map(share, zip(*rows, strict=True)))
    yield table
