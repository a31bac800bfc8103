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
from signserve.recognition.features.frames import frame_features, frame_skeletons
from signserve_training.augment.variation import vary_signer
from signserve_training.papers.pictures import pictures_and_heatmaps
from signserve_training.papers.videos import Video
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


def make_batch(contents: Sequence[Track | Video], recipe: SentenceRecipe, rng: Generator | None = None) -> Batch:
    frames = []
    maps = []
    for content in contents:
        if isinstance(content, Video):
            pictures, targets = pictures_and_heatmaps(content, ticked(content.t_ms, recipe.data.fps), recipe, rng)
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
