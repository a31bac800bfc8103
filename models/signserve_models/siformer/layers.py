"""The pieces that Siformer's encoders and decoder are built from. Sequences are (batch, frames, width)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signserve_models.siformer.attention import SelfAttention, attend
from signserve_models.siformer.config import SiformerConfig


def activation(config: SiformerConfig) -> nn.Module:
    return nn.ReLU() if config.activation == "relu" else nn.SiLU()


def feedforward(width: int, config: SiformerConfig) -> nn.Module:
    hidden = config.feedforward or 2 * width
    return nn.Sequential(
        nn.Linear(width, hidden), activation(config), nn.Dropout(config.dropout), nn.Linear(hidden, width)
    )


class Positions(nn.Module):
    """Adds a learned value for each frame, a learned value for each feature, or fixed sinusoids."""

    table: Tensor

    def __init__(self, kind: str, frames: int, width: int) -> None:
        super().__init__()
        if kind == "frame":
            self.table = nn.Parameter(torch.rand(frames, 1).repeat(1, width))
        elif kind == "element":
            self.table = nn.Parameter(torch.rand(1, width))
        else:
            rates = 10000 ** (-2 * (torch.arange(width) // 2) / width)
            angles = torch.arange(frames)[:, None] * rates * width / frames
            self.register_buffer("table", torch.where(torch.arange(width) % 2 == 0, angles.sin(), angles.cos()))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.table


class Residual(nn.Module):
    """A branch with its skip connection, and a LayerNorm before the branch or after the sum."""

    def __init__(self, branch: nn.Module, width: int, config: SiformerConfig) -> None:
        super().__init__()
        self.branch = branch
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)
        self.norm_first = config.norm_first
        self.drop_path = config.drop_path

    def forward(self, x: Tensor, *context: Tensor) -> Tensor:
        change = self.dropout(self.branch(self.norm(x) if self.norm_first else x, *context))
        if self.training and self.drop_path:
            change = change * F.dropout(x.new_ones(x.shape[0], 1, 1), self.drop_path)
        result: Tensor = x + change if self.norm_first else self.norm(x + change)
        return result


class TimeConvolution(nn.Module):
    """A depth-wise convolution over frames, as a sum of shifted copies: it needs no transposing."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(kernel, width) * 0.3)

    def forward(self, x: Tensor) -> Tensor:
        frames = x.shape[1]
        reach = len(self.taps) // 2
        padded = F.pad(x, (0, 0, reach, reach))
        result = padded[:, :frames] * self.taps[0]
        for shift in range(1, len(self.taps)):
            result = result + padded[:, shift : shift + frames] * self.taps[shift]
        return result


def encoder_layer(width: int, heads: int, frames: int, config: SiformerConfig) -> nn.Module:
    mixing = [TimeConvolution(width, config.convolution)] if config.convolution else []
    return nn.Sequential(
        Residual(SelfAttention(width, heads, frames, config.attention == "probsparse"), width, config),
        Residual(nn.Sequential(*mixing, feedforward(width, config)), width, config),
    )


class CrossAttention(nn.Module):
    """One query attends to every frame.

    With a single query it is cheaper to take the query back through the keys' projection, and to project
    the values after they are mixed, than to project each frame. The result is the same.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"the decoder's width of {width} cannot be shared among {heads} heads")
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.project_out = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)

    def forward(self, query: Tensor, memory: Tensor) -> Tensor:
        """query: (batch, 1, width). memory: (batch, frames, width)."""
        keys, values = (layer.weight.unflatten(0, (self.heads, -1)) for layer in (self.key, self.value))
        asked = self.query(query[:, 0]).unflatten(-1, (self.heads, -1)).transpose(0, 1) @ keys
        mixed = attend(asked.transpose(0, 1) * self.heads**0.5, memory, memory)
        answered = (mixed.transpose(0, 1) @ values.transpose(1, 2)).transpose(0, 1)
        result: Tensor = self.project_out(answered.flatten(1))[:, None]
        return result


class Decoder(nn.Module):
    """A learned class query reads the encoders' joined output. There is no self-attention: it is alone."""

    def __init__(self, width: int, config: SiformerConfig) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.rand(1, 1, width))
        self.layers = nn.ModuleList(DecoderLayer(width, config) for _ in range(config.decoder_layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, memory: Tensor) -> Tensor:
        """(batch, frames, width) to (batch, width)."""
        query = self.query.expand(memory.shape[0], -1, -1)
        for layer in self.layers:
            query = layer(query, memory)
        result: Tensor = self.norm(query[:, 0])
        return result


class DecoderLayer(nn.Module):
    def __init__(self, width: int, config: SiformerConfig) -> None:
        super().__init__()
        self.prepare = nn.Identity() if config.norm_first else Residual(nn.Identity(), width, config)
        self.read = Residual(CrossAttention(width, config.decoder_heads), width, config)
        self.think = Residual(feedforward(width, config), width, config)

    def forward(self, query: Tensor, memory: Tensor) -> Tensor:
        result: Tensor = self.think(self.read(self.prepare(query), memory))
        return result
