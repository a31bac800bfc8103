"""Measures the ranges that the CPU's int8 layers are rounded to, and what rounding costs and saves.

The ranges come from the crops of training signers' videos, and the errors from those of --split. With --write, the
ranges replace the package's own.
"""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from time import thread_time

import numpy as np
import onnx

from benchmarks.wlasl import arguments, videos
from signserve.keypoints.track import Floats
from signserve.media.frame import Pixels
from signserve.media.video import read_video
from signserve.runtime.network import CPU, Network
from signserve.runtime.steps import Batched, run_steps
from signserve.settings import Settings
from signserve.tracking.inference import CropRequest, host_crop
from signserve.tracking.networks import network_files
from signserve.tracking.tracker import FPS, Tracker
from signserve.tracking.tuning import INT8_RANGES, simplified, tuned
from signserve.tracking.tuning.heatmap import crop_heatmap

# The first and the last convolution's place. Earlier ones are quicker in float32, and later ones lose too much.
ROUNDED = {"hand": (12, 46), "pose": (12, 46)}
VIDEOS = 40
CROPS = 400


def crops_of(clips: list[tuple[Path, str]], networks: dict[str, Network]) -> dict[str, list[Pixels]]:
    found = defaultdict(list)
    rng = random.Random(0)

    def run(name: str, requests: Sequence[CropRequest]) -> list[list[Floats]]:
        found[name].append(host_crop(name, *requests)[0])
        return [[output[0] for output in networks[name](found[name][-1][None])]]

    for path, _ in rng.sample(clips, VIDEOS):
        tracker = Tracker({name: Batched(name, partial(run, name)) for name in networks})
        with path.open("rb") as file:
            for frame in read_video(file, FPS, 120, 1 << 24):
                run_steps(tracker.step(frame))
    return {name: rng.sample(crops, min(len(crops), CROPS)) for name, crops in found.items()}


def ranges_of(model: onnx.ModelProto, first: int, last: int, crops: list[Pixels]) -> dict[str, list[float]]:
    nodes = list(model.graph.node)
    places = [n for n, node in enumerate(nodes) if node.op_type == "Conv"]
    activated = {node.input[0] for node in nodes if node.op_type in ("Clip", "Relu")}
    names = [node.output[0] for node in nodes[places[first] - 1 : places[last]] if node.output[0] not in activated]
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    network = Network(model.SerializeToString())
    extremes = np.array([[(each.min(), each.max()) for each in network(crop[None])] for crop in crops])
    low, high = np.percentile(extremes[..., 0], 5, axis=0), np.percentile(extremes[..., 1], 95, axis=0)
    return {name: [round(min(float(a), 0), 2), round(float(b), 2)] for name, a, b in zip(names, low, high, strict=True)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    files = network_files(Settings().cache_dir)
    models = {name: onnx.load(path) for name, path in files.items()}
    crop_heatmap(models["pose"].graph)  # as the tracker reads it
    plain = {name: Network(model.SerializeToString()) for name, model in models.items()}
    if options.write:
        crops = crops_of(videos(options.data, "train"), plain)
        ranges = {name: ranges_of(simplified(name, files[name]), *span, crops[name]) for name, span in ROUNDED.items()}
        INT8_RANGES.write_text(json.dumps(ranges) + "\n")
    for name, crops_ in crops_of(videos(options.data, options.split), plain).items():
        if name in (*ROUNDED, "hand_finder"):
            compare(name, crops_, plain[name], files[name])


def compare(name: str, crops: list[Pixels], plain: Network, path: Path) -> None:
    kinds = {
        "plain": plain,
        "float32": Network(simplified(name, path).SerializeToString()),
        "tuned": Network(tuned(name, path, CPU)),
    }
    seconds = defaultdict(list)
    points = defaultdict(list)
    for crop in crops:
        for kind, network in kinds.items():
            start = thread_time()
            raw = network(crop[None])[0]
            seconds[kind].append(thread_time() - start)
            points[kind].append(raw.reshape(-1, {"hand": 3, "pose": 5}.get(name, 2))[:21, :2])
    for kind in kinds:
        moved = np.median(np.linalg.norm(np.subtract(points[kind], points["plain"]), axis=-1).mean(1))
        print(f"{name}, {kind}: {1000 * np.median(seconds[kind]):.1f} ms; the points move by {moved:.1f} crop pixels")


if __name__ == "__main__":
    main()
