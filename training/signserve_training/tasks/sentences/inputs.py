"""A sentence as a VLT's input: augmented if there is an `rng`, else exactly as the server would give it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from signserve.keypoints.track import Floats, Track
from signserve.media.frame import Resampler
from signserve.papers.pictures import CROP, square
from signserve.recognition.features.frames import frame_features, frame_skeletons
from signserve_models.vlt.fronts import ATTENTION_STRIDE
from signserve_models.vlt.losses import heatmaps
from signserve_training.augment.variation import vary_signer
from signserve_training.papers.videos import Video, frames_of
from signserve_training.recipe import SentenceRecipe


@dataclass(frozen=True)
class Batch:
    """`frames` and `heatmaps` have all the sentences end to end."""

    frames: Tensor
    lengths: Tensor
    heatmaps: Tensor | None


def ticked(t_ms: Floats, fps: float) -> NDArray[np.intp]:
    """The frame that serves each of the model's steps."""
    resampler = Resampler(fps)
    return np.repeat(np.arange(len(t_ms)), [len(resampler.ticks(time)) for time in t_ms.tolist()])


def drop_frames(count: int, share: float, max_frames: int, rng: Generator) -> NDArray[np.intp]:
    """Stochastic frame dropping: ⌊(n + 1)p⌋ random frames in order, with p = min(share, max_frames / (n + 1))."""
    return np.sort(rng.choice(count, min(max(min(int((count + 1) * share), max_frames), 1), count), replace=False))


def make_batch(contents: Sequence[Track | Video], recipe: SentenceRecipe, rng: Generator | None = None) -> Batch:
    frames = []
    maps = []
    for content in contents:
        if isinstance(content, Video):
            pictures, targets = _pictures(content, recipe, rng)
            frames.append(pictures)
            maps.append(targets)
        else:
            frames.append(_hands(content, recipe, rng))
    return Batch(torch.cat(frames), torch.tensor(list(map(len, frames))), torch.cat(maps) if maps else None)


def _hands(track: Track, recipe: SentenceRecipe, rng: Generator | None) -> Tensor:
    options = recipe.data
    speed = rng.uniform(0.75, 1.3) if rng and options.strength and not options.stitch else 1
    skeletons = frame_skeletons(track.points[ticked(track.t_ms, options.fps * speed)], track.width / track.height)
    if rng and options.strength:
        vary_signer((skeletons := np.ascontiguousarray(skeletons, np.float32))[None], options.strength, rng)
    return torch.from_numpy(frame_features(skeletons))


def _pictures(video: Video, recipe: SentenceRecipe, rng: Generator | None) -> tuple[Tensor, Tensor]:
    options = recipe.data
    chosen = ticked(video.t_ms, recipe.data.fps)
    if rng and options.drop_frames and len(video.t_ms) > 1:
        share = options.fps * (video.t_ms[-1] - video.t_ms[0]) / 1000 / (len(video.t_ms) - 1)
        chosen = drop_frames(len(video.t_ms), round(share, 3), options.most_frames, rng)
    elif len(chosen) > options.most_frames:
        chosen = np.linspace(0, len(video.t_ms) - 1, options.most_frames).round().astype(np.intp)
    places = rng.random((len(chosen), 2)) if rng and options.random_crop else np.full((len(chosen), 2), 0.5)
    frames = frames_of(video.path)
    pictures = np.stack(
        [square(frames[n].pixels, options.side, (x, y)) for n, (x, y) in zip(chosen.tolist(), places, strict=True)]
    )
    focus = (video.focus[chosen] - places[:, None] * (1 - CROP)) / CROP  # the targets follow the crop
    return torch.from_numpy(pictures), heatmaps(
        torch.from_numpy(focus).float(), options.side // ATTENTION_STRIDE, recipe.losses.gamma
    )
