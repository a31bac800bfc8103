"""The Local Transformer. Sequences are (batch, frames, width), and `mask` is (batch, frames): false on padding."""

import math
from functools import partial

import torch
from torch import Tensor, nn

from signserve_models.vlt.config import VltConfig

layer_norm = partial(nn.LayerNorm, eps=1e-6)


def gaussian_bias(offsets: Tensor, window: float) -> Tensor:
    """−(j − i)² / 2σ², with σ half the window."""
    return -offsets.square() / (2 * (window / 2) ** 2)


class DepthwiseConvolution(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(width, width, kernel, padding=kernel // 2, groups=width, bias=False)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        result: Tensor = self.convolution((x * mask[..., None]).transpose(1, 2)).transpose(1, 2)
        return result


class LocalAttention(nn.Module):
    """Self-attention with a Gaussian bias toward near frames, and relative positions after Shaw et al."""

    def __init__(self, config: VltConfig, window: float) -> None:
        super().__init__()
        width = config.width
        self.config = config
        self.window = window
        self.query, self.key, self.value, self.project_out = (nn.Linear(width, width) for _ in range(4))
        self.smooth = DepthwiseConvolution(width, config.query_convolution) if config.query_convolution else None
        if config.relative:
            self.relative_keys = nn.Parameter(0.1 * torch.randn(2 * config.relative + 1, width // config.heads))
            self.relative_values = nn.Parameter(0.1 * torch.randn(2 * config.relative + 1, width // config.heads))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        config = self.config
        query = self.query(x)
        projected = (self.smooth(query, mask) if self.smooth else query, self.key(x), self.value(x))
        query, key, value = (each.unflatten(-1, (config.heads, -1)).transpose(1, 2) for each in projected)
        places = torch.arange(x.shape[1], device=x.device)
        offsets = places - places[:, None]  # j − i
        distance = offsets.clamp(-config.relative, config.relative) + config.relative
        scores = query @ key.transpose(-1, -2)
        if config.relative:
            scores = scores + (query @ self.relative_keys.T).gather(-1, distance.expand_as(scores))
        scores = scores.float() / math.sqrt(query.shape[-1])
        if config.local:
            scores = scores + gaussian_bias(offsets.float(), self.window)
        seen = mask[:, None, None, :]
        if config.reach:
            seen = seen & (offsets >= -config.reach[0]) & (offsets <= config.reach[1])
        weights = self.dropout(scores.masked_fill(~seen, -6e4).softmax(-1))
        mixed = weights @ value
        if config.relative:
            mixed = mixed + torch.einsum("bhij,ijd->bhid", weights, self.relative_values[distance])
        result: Tensor = self.project_out(mixed.transpose(1, 2).flatten(2))
        return result


class LocalLayer(nn.Module):
    """Depth-wise convolution, local attention and a feed-forward network, each after a LayerNorm."""

    def __init__(self, config: VltConfig, window: float) -> None:
        super().__init__()
        width = config.width
        self.convolution = DepthwiseConvolution(width, config.convolution) if config.convolution else None
        self.attention = LocalAttention(config, window)
        self.feedforward = nn.Sequential(
            nn.Linear(width, config.feedforward),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            nn.Linear(config.feedforward, width),
        )
        self.norms = nn.ModuleList(layer_norm(width) for _ in range(3 if self.convolution else 2))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.attend(self.convolve(x, mask), mask)

    def convolve(self, x: Tensor, mask: Tensor) -> Tensor:
        if self.convolution is None:
            return x
        result: Tensor = x + self.dropout(self.convolution(self.norms[2](x), mask).relu())
        return result

    def attend(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x + self.dropout(self.attention(self.norms[0](x), mask))
        result: Tensor = x + self.dropout(self.feedforward(self.norms[1](x)))
        return result


def context(config: VltConfig, window: float) -> tuple[int, int] | None:
    """How many frames back and ahead one layer's output depends on, or None if there is no bound.

    Beyond eight σ the Gaussian bias is −32, which leaves a frame no say.
    """
    if not config.reach and not config.local:
        return None
    back, ahead = (max(each, config.query_convolution // 2) for each in config.reach or [math.ceil(4 * window)] * 2)
    return back + config.convolution // 2, ahead + config.convolution // 2
