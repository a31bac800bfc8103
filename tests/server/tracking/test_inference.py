"""The GPU's way of running the networks. Without a GPU, the CPU provider runs the same code."""

from collections import defaultdict
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from signserve.runtime.library import onnxruntime
from signserve.runtime.network import CPU, CUDA, TENSORRT, Network
from signserve.runtime.providers import choose_provider
from signserve.runtime.scheduler import Scheduler
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options
from signserve.tracking.crops import Crop
from signserve.tracking.cutter import Cutter
from signserve.tracking.inference import crop_networks, host_crop
from signserve.tracking.networks import network_files
from signserve.tracking.outputs import pose_points
from signserve.tracking.tracker import Tracker
from signserve.tracking.tuning import simplified, tuned
from tests.server.runtime.test_scheduler import together
from tests.videos import frames_of

needs_cuda = pytest.mark.skipif(choose_provider("auto").name != CUDA, reason="needs CUDA")


@pytest.fixture(scope="module")
def files(engine):
    return network_files(engine.settings.cache_dir)


@pytest.fixture(scope="module")
def crops(files, clip, other_clip, tmp_path_factory):
    """What the tracker shows each network on two real clips."""
    shown = defaultdict(list)

    def noting(name, batched):
        def run(requests):
            shown[name] += [host_crop(name, request)[0] for request in requests]
            return batched.run(requests)

        return replace(batched, run=run)

    networks = {
        name: noting(name, each)
        for name, each in crop_networks(files, CPU, tmp_path_factory.mktemp("c"), bound=False).items()
    }
    for path in (clip, other_clip):
        list(map(run_steps, map(Tracker(networks).step, frames_of(path, 15))))
    return {name: np.stack(each[:20]) for name, each in shown.items()}


@pytest.mark.parametrize("repeat_edge", [False, True])
def test_a_crop_cut_on_the_device_is_the_one_cut_on_the_host(clip, repeat_edge):
    pixels, cutter = frames_of(clip, 1)[0].pixels, Cutter(224, CPU, repeat_edge=repeat_edge)
    batch = onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros((3, 224, 224, 3), np.uint8))
    crop = Crop(np.array([300.5, 250.0]), 330, np.array([0.6, -0.8]))
    cutter.cut(cutter.upload(pixels), crop, batch, 1)
    assert not batch.numpy()[[0, 2]].any()
    assert np.abs(batch.numpy()[1].astype(int) - crop.cut(pixels, 224, repeat_edge=repeat_edge)).mean() < 0.3


def windows_of(raw, heatmaps):
    """The 7 × 7 cells about each point, from whole heatmaps. Beyond the edge they repeat it."""
    cells = np.floor(raw.reshape(-1, 39, 5)[..., :2] / 4).astype(int)
    xs, ys = np.moveaxis(np.clip(cells[..., None] + np.arange(-3, 4), 0, 63), 2, 0)
    rows, points = np.mgrid[: len(raw), :39][..., None, None]
    return heatmaps[rows, ys[..., None], xs[..., None, :], points]


def test_the_pose_network_gives_out_only_the_heat_that_is_read(files, crops):
    shown = np.concatenate([crops["pose"][:2], np.zeros_like(crops["pose"][:1])])
    raw, _, heatmaps = Network(simplified("pose", files["pose"]).SerializeToString())(shown)
    outputs = Network(tuned("pose", files["pose"], TENSORRT))(shown)  # the one that is not rounded
    np.testing.assert_allclose(outputs[2], windows_of(raw, heatmaps), atol=1e-3)
    assert sum(output[0].nbytes for output in outputs) < 10_000


@pytest.mark.parametrize("made_for", [CPU, CUDA, TENSORRT])
@pytest.mark.parametrize(("name", "most_pixels"), [("hand_finder", 0.5), ("hand", 1.5), ("pose", 2), ("person", 0.5)])
def test_a_tuned_network_finds_the_plain_ones_points(files, crops, name, most_pixels, made_for):
    def points(network):
        raw, *more = network(crops[name])
        if name == "pose":
            more[1] = more[1] if more[1].shape[1:] == (39, 7, 7) else windows_of(raw, more[1])
            shown = Crop(np.full(2, 128), 256, np.array([0, -1]))
            return np.array([pose_points(*each, shown)[:15, :2] for each in zip(raw, more[1], strict=True)])
        return raw.reshape(len(raw), -1, 3 if name == "hand" else 2)[..., :2]

    plain, ours = points(Network(files[name])), points(Network(tuned(name, files[name], made_for)))
    assert np.median(np.linalg.norm(ours - plain, axis=-1)) < most_pixels


@pytest.mark.parametrize("provider", [CPU, pytest.param(CUDA, marks=[pytest.mark.cuda, needs_cuda])])
@pytest.mark.slow
def test_streams_batched_together_get_what_each_gets_alone(
    engine, files, clip, other_clip, provider, monkeypatch, tmp_path
):
    networks, uploads = crop_networks(files, provider, tmp_path, bound=True), []
    monkeypatch.setattr(engine.reader, "new_extractor", lambda spelling, region, new_rater: Tracker(networks, spelling))
    upload = Cutter.upload
    monkeypatch.setattr(Cutter, "upload", lambda self, pixels: (uploads.append(pixels), upload(self, pixels))[1])

    def stream(frames):
        pipeline, points, finals = engine.pipeline(Options(vocabulary="wlasl100", early_exit="off")).run(), [], []
        for frame in frames:
            finals += yield from pipeline.push(frame, Stopwatch())
            points.append(pipeline.keypoints.points)
        finals += yield from pipeline.flush(Stopwatch())
        return np.array(points), [(e.gloss, e.confidence) for e in finals if e.type == "final"]

    clips, largest = [frames_of(path, 15) for path in (clip, other_clip, clip)], defaultdict(int)
    alone = [run_steps(stream(frames)) for frames in clips]
    assert len(set(map(id, uploads))) == len(uploads) and all(each.dtype == np.uint8 for each in uploads)
    with closing(Scheduler(1, 60, lambda name, size: largest.update({name: max(largest[name], size)}))) as scheduler:
        batched = [future.result(120) for future in together(scheduler, [(stream(each), True) for each in clips])]
    assert min(largest[name] for name in ("pose", "hand", "glance", "recognise")) >= 2
    assert [[gloss for gloss, _ in finals] for _, finals in batched] == [["family"], ["walk"], ["family"]]
    if provider == CPU:  # a GPU picks other kernels for other batch sizes, and tracking carries their rounding on
        for (points, finals), (expected_points, expected) in zip(batched, alone, strict=True):
            np.testing.assert_allclose(points, expected_points, atol=1e-4)
            assert finals == [(gloss, pytest.approx(confidence, abs=1e-3)) for gloss, confidence in expected]
