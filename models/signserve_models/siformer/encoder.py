"""One body part's encoder, which never sees the other parts."""

import torch
from torch import Tensor, nn

from signserve_models.siformer.config import SiformerConfig
from signserve_models.siformer.layers import Positions, activation, encoder_layer


class Distil(nn.Module):
    """Halves the frames: MaxPool(ELU(Conv1d(x)))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.steps = nn.Sequential(
            nn.Conv1d(width, width, 3, padding=1, padding_mode="circular"),
            nn.BatchNorm1d(width),
            nn.ELU(),
            nn.MaxPool1d(3, stride=2, padding=1),
        )

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.steps(x.transpose(1, 2)).transpose(1, 2)
        return result


class Pyramid(nn.Module):
    """Stacks that distil between their layers. Each is a layer shallower than the one before and takes the
    later half of its input, so all end at the same length; their outputs are joined along time."""

    def __init__(self, width: int, heads: int, frames: int, config: SiformerConfig) -> None:
        super().__init__()
        if frames % 2 ** (config.layers - 1):
            raise ValueError(f"distilling {config.layers} layers needs a multiple of {2 ** (config.layers - 1)} frames")
        self.lengths = [frames >> level for level in range(config.layers)]
        self.stacks = nn.ModuleList()
        for level in range(config.layers):
            steps: list[nn.Module] = []
            for length in self.lengths[level:]:
                steps += [Distil(width)] if steps else []
                steps.append(encoder_layer(width, heads, length, config))
            self.stacks.append(nn.Sequential(*steps))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([stack(x[:, -length:]) for stack, length in zip(self.stacks, self.lengths, strict=True)], 1)


class Encoder(nn.Module):
    """`embed`, then `layers` in turn, then `norm`. A pyramid counts as one layer: it has no way out halfway."""

    def __init__(self, inputs: int, width: int, heads: int, frames: int, config: SiformerConfig) -> None:
        super().__init__()
        self.width = width if config.project else inputs
        projection: list[nn.Module] = []
        if config.project:
            projection = [nn.Linear(inputs, 2 * width), activation(config), nn.Linear(2 * width, width)]
        self.embed = nn.Sequential(*projection, Positions(config.positions, frames, self.width))
        self.frames = frames
        if config.distil:
            pyramid = Pyramid(self.width, heads, frames, config)
            self.layers = nn.ModuleList([pyramid])
            self.frames = config.layers * pyramid.lengths[-1]
        else:
            self.layers = nn.ModuleList(encoder_layer(self.width, heads, frames, config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(self.width)
