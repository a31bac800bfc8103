"""What turns a layer's frames into an answer."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signserve_models.siformer.config import SiformerConfig


class Vote(nn.Module):
    """A summary of a sign as a unit vector."""

    def __init__(self, width: int, config: SiformerConfig) -> None:
        super().__init__()
        self.steps = nn.Sequential(
            nn.Dropout(config.vote_dropout),
            nn.Linear(width, config.vote, bias=False),
            nn.BatchNorm1d(config.vote, affine=False),
        )

    def forward(self, summary: Tensor) -> Tensor:
        return F.normalize(self.steps(summary), dim=-1)


class PooledExit(nn.Module):
    """An internal classifier's vote: from the frames' mean, their lean from start to end, and their spread."""

    slope: Tensor

    def __init__(self, width: int, frames: int, config: SiformerConfig) -> None:
        super().__init__()
        self.register_buffer("slope", torch.stack([torch.ones(frames), torch.linspace(-2, 2, frames)]) / frames)
        self.vote = Vote(3 * width, config)

    def forward(self, memory: Tensor) -> Tensor:
        """(batch, frames, width) to (batch, vote)."""
        trend = self.slope @ memory
        spread = (memory - trend[:, :1]).abs().mean(1)
        result: Tensor = self.vote(torch.cat([trend.flatten(1), 2 * spread - 1], -1))
        return result


class Prototypes(nn.Module):
    """A cosine classifier for each vote. They train the encoders; a bundle answers from class centres instead."""

    def __init__(self, votes: int, classes: int, config: SiformerConfig) -> None:
        super().__init__()
        self.directions = nn.Parameter(torch.randn(votes, classes, config.vote) * 0.02)
        self.scale = config.scale

    def forward(self, votes: Tensor) -> Tensor:
        """(votes, batch, vote) to (votes, batch, classes)."""
        lengths = self.directions.square().sum(-1).sqrt()
        return votes @ self.directions.mT * (self.scale / lengths[:, None])


class LinearExit(nn.Module):
    """The paper's internal classifier for one encoder: linear over features, then linear over frames."""

    def __init__(self, width: int, frames: int, classes: int) -> None:
        super().__init__()
        self.over_features = nn.Linear(width, classes)
        self.over_frames = nn.Linear(frames, 1)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, frames, width) to (batch, classes)."""
        result: Tensor = self.over_frames(self.over_features(x).transpose(1, 2))[..., 0]
        return result


class JoinedLinearExits(nn.Module):
    """The three encoders' `LinearExit`s, and their mean as one answer."""

    def __init__(self, widths: list[int], frames: int, classes: int) -> None:
        super().__init__()
        self.widths = widths
        self.parts = nn.ModuleList(LinearExit(width, frames, classes) for width in widths)

    def forward(self, memory: Tensor) -> Tensor:
        return torch.stack([part(x) for part, x in zip(self.parts, memory.split(self.widths, -1), strict=True)]).mean(0)
