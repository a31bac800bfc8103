"""A video as an RGB model's input, with the heatmaps that its attention is trained toward."""

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from signserve.papers.pictures import CROP, square
from signserve_models.vlt.fronts import ATTENTION_STRIDE
from signserve_models.vlt.losses import heatmaps
from signserve_training.papers.videos import Video, frames_of
from signserve_training.recipe import SentenceRecipe


def drop_frames(count: int, share: float, max_frames: int, rng: Generator) -> NDArray[np.intp]:
    """Stochastic frame dropping: ⌊(n + 1)p⌋ random frames in order, with p = min(share, max_frames / (n + 1))."""
    return np.sort(rng.choice(count, min(max(min(int((count + 1) * share), max_frames), 1), count), replace=False))


def pictures_and_heatmaps(
    video: Video, chosen: NDArray[np.intp], recipe: SentenceRecipe, rng: Generator | None
) -> tuple[Tensor, Tensor]:
    """`chosen` are the frames that the server would take."""
    options = recipe.data
    if rng and options.drop_frames and len(video.t_ms) > 1:
        share = options.fps * (video.t_ms[-1] - video.t_ms[0]) / 1000 / (len(video.t_ms) - 1)
        chosen = drop_frames(len(video.t_ms), round(share, 3), options.most_frames, rng)
    elif len(chosen) > options.most_frames:
        chosen = np.linspace(0, len(video.t_ms) - 1, options.most_frames).round().astype(np.intp)
    places = rng.random((len(chosen), 2)) if rng and options.random_crop else np.full((len(chosen), 2), 0.5)
    frames = frames_of(video.path)
    crops = [square(frames[n].pixels, options.side, (x, y)) for n, (x, y) in zip(chosen.tolist(), places, strict=True)]
    focus = torch.from_numpy((video.focus[chosen] - places[:, None] * (1 - CROP)) / CROP).float()  # follows the crop
    return torch.from_numpy(np.stack(crops)), heatmaps(focus, options.side // ATTENTION_STRIDE, recipe.losses.gamma)
