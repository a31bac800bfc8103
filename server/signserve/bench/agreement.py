"""Runs every network on a device, in batches as a busy server would, and measures how far it is from the CPU."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from signserve.engine import Engine
from signserve.keypoints.landmarks import SHOULDERS
from signserve.keypoints.sign import Sign, find_sign
from signserve.keypoints.skeleton import RIGHT_HAND
from signserve.keypoints.track import Floats, Keypoints, Track
from signserve.media.frame import Frame
from signserve.media.video import read_video
from signserve.recognition.features.frames import frame_skeleton
from signserve.recognition.sentence_model import SentenceModel, stream_input
from signserve.recognition.sign_model import SignModel
from signserve.recognition.vlt import VltStream
from signserve.runtime.bound import BATCH_SIZES
from signserve.runtime.network import CPU, TENSORRT, Network
from signserve.runtime.steps import Batched, Steps, run_steps, run_together
from signserve.tracking.inference import CropRequest, crop_networks, host_crop
from signserve.tracking.networks import network_files
from signserve.tracking.outputs import POSE_POINTS
from signserve.tracking.tracker import FPS, Tracker
from signserve.tracking.tuning import tuned

_TRACKER_LIMIT = 0.07  # it runs in float16 or int8
_MODEL_LIMIT = 0.002
_MAX_FRAMES = 60  # of each video
_MAX_VIDEOS = 8
_STREAMS = 4  # in a batch, at least
_STAND_INS = {"hand_full": "hand", "palm": "person"}  # these seldom run, so they are shown another's crops


@dataclass(frozen=True)
class Agreement:
    """`error` is the distance from the CPU's output, as a share of its length. Nine inputs in ten are within it."""

    network: str
    error: float
    limit: float

    @property
    def ok(self) -> bool:
        return self.error <= self.limit  # which a NaN is not


@dataclass(frozen=True)
class _Clip:
    pictures: list[Frame]
    keypoints: list[Keypoints]


def compare(engine: Engine, videos: Sequence[Path]) -> Iterator[Agreement]:
    """The videos are of people signing. Raises `no_person` or `no_hands` if one is not."""
    settings = engine.settings
    files = network_files(settings.cache_dir, settings.networks)
    requests = defaultdict[str, list[CropRequest]](list)
    on_cpu = crop_networks(files, CPU, settings.cache_dir)
    noting = {name: replace(each, run=partial(_noting, requests[name], each)) for name, each in on_cpu.items()}
    clips = [_tracked(path, Tracker(noting), settings.max_pixels) for path in videos[:_MAX_VIDEOS]]
    clips = list(islice(cycle(clips), max(len(clips), _STREAMS)))
    signs = [find_sign(Track.of(clip.keypoints)) for clip in clips]

    for name, network in crop_networks(files, engine.provider.name, settings.cache_dir, bound=True).items():
        exact = Network(tuned(name, files[name], TENSORRT))  # the rewriting that rounds nothing
        shown = list(islice(cycle(requests[_STAND_INS.get(name, name)]), BATCH_SIZES[-1]))
        expected = [exact(host_crop(name, request)) for request in shown]
        found = chain.from_iterable(network.run(shown[:size]) for size in BATCH_SIZES)
        pairs = list(zip(found, chain.from_iterable(expected[:size] for size in BATCH_SIZES), strict=True))
        errors = [_error([(_points(name, a[0]), _points(name, b[0])) for a, b in pairs])]
        errors += [_error([(a[1], b[1]) for a, b in pairs])] if len(expected[0]) > 1 else []  # how sure it is
        yield Agreement(name, float(np.max(errors)), _TRACKER_LIMIT)

    reference = Engine(settings.model_copy(update={"device": "cpu"}))
    both = zip(_outputs(engine, clips, signs), _outputs(reference, clips, signs), strict=True)
    for (name, rows), (_, expected_rows) in both:
        yield Agreement(name, _error(list(zip(rows, expected_rows, strict=True))), _MODEL_LIMIT)


def _points(network: str, raw: Floats) -> Floats:
    """Without depths, or the pose's guesses at what is out of view."""
    if network == "pose":
        return raw.reshape(POSE_POINTS, -1)[: max(SHOULDERS) + 1, :2]
    return raw.reshape(-1, 3)[:, :2] if network in ("hand", "hand_full") else raw


def _noting(noted: list[CropRequest], network: Batched[CropRequest, Any], requests: Sequence[CropRequest]) -> Any:
    noted += requests
    return network.run(requests)


def _tracked(path: Path, tracker: Tracker, max_pixels: int) -> _Clip:
    with path.open("rb") as file:
        pictures = list(islice(read_video(file, FPS, np.inf, max_pixels), _MAX_FRAMES))
    return _Clip(pictures, [run_steps(tracker.step(picture)) for picture in pictures])


def _outputs(engine: Engine, clips: list[_Clip], signs: list[Sign]) -> Iterator[tuple[str, Sequence[Floats]]]:
    """Each model's, a row for each input."""
    skeletons = [list(map(frame_skeleton, clip.keypoints)) for clip in clips]
    for model in engine.models:
        name = model.manifest.name
        if isinstance(model, SignModel):
            for layer, (logits, _) in enumerate(model.recogniser.every_layer(model.recogniser.prepare(signs)), 1):
                yield f"{name}, layer {layer}", list(logits)
            scorer = model.scorer(model.manifest.glosses)
            spans = run_together([model.score_spans(([sign], scorer)) for sign in signs])
            yield f"{name}, span scores", [probs for probs, _, _ in spans]
        elif isinstance(model, SentenceModel):
            frames = [list(map(stream_input, each.pictures)) for each in clips] if model.picture_fps else skeletons
            yield name, _streamed(partial(model.stream, early_exit=False), frames)
    speller = engine.models.speller
    new_stream = partial(speller.stream, "".join(speller.manifest.glosses), early_exit=False)
    yield speller.manifest.name, _streamed(new_stream, [[each[RIGHT_HAND] for each in clip] for clip in skeletons])
    if tagger := engine.reader.tagger():
        yield tagger.manifest.name, _streamed(tagger.stream, skeletons)


def _streamed(new_stream: Callable[[], VltStream], clips: Sequence[Sequence[Any]]) -> list[Floats]:
    def play(frames: Sequence[Any]) -> Steps[list[Floats]]:
        stream, scores = new_stream(), []
        for frame in frames:
            scores += yield from stream.push(frame)
        return [np.exp(each.log_probs) for each in [*scores, *(yield from stream.flush())]]

    return list(chain.from_iterable(run_together(list(map(play, clips)))))


def _error(pairs: Sequence[tuple[Floats, Floats]]) -> float:
    shares = [np.linalg.norm(np.ravel(a) - np.ravel(b)) / max(float(np.linalg.norm(np.ravel(b))), 1) for a, b in pairs]
    return float(np.percentile(shares, 90))
