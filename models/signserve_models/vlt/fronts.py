"""From one frame to one vector: VGG11 with spatial attention for pictures, a small network for keypoints."""

import torch
from torch import Tensor, nn

from signserve_models.vlt.config import VltConfig

MEAN = (0.5372, 0.5273, 0.5195)
ATTENTION_STRIDE = 8  # pixels to a cell of the attention mask
_PLAN = (1, 0, 2, 0, 4, 4, 0, 8, 8, 0, 8, 8, 0)  # multiples of `channels`; 0 is a pooling
_AFTER_FIFTH_RELU = 18


class SpatialAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        self.norm = nn.BatchNorm2d(1, momentum=0.01)

    def forward(self, maps: Tensor) -> Tensor:
        """(frames, channels, rows, columns) to a mask of (frames, 1, rows, columns)."""
        weights = maps.mean((2, 3), keepdim=True).softmax(1)
        summary = torch.cat([maps.amax(1, keepdim=True), (weights * maps).sum(1, keepdim=True)], 1)
        return torch.sigmoid(self.norm(self.convolution(summary)))


class Vgg(nn.Module):
    """`features` is laid out as in the published ImageNet weights of VGG11 with BatchNorm."""

    mean: Tensor

    def __init__(self, config: VltConfig) -> None:
        super().__init__()
        steps: list[nn.Module] = []
        before = 3
        for channels in (multiple * config.channels for multiple in _PLAN):
            block = [nn.Conv2d(before, channels, 3, padding=1), nn.BatchNorm2d(channels), nn.ReLU()] if channels else []
            steps += block or [nn.MaxPool2d(2)]
            before = channels or before
        self.features = nn.ModuleList(steps)
        self.attention = SpatialAttention() if config.spatial == "attention" else None
        self.filters = config.spatial == "heatmaps"
        self.project = nn.Identity() if before == config.width else nn.Linear(before, config.width)
        self.register_buffer("mean", torch.tensor(MEAN))

    def forward(self, pictures: Tensor, heatmaps: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        """uint8 (frames, side, side, 3) to (frames, width), and the attention masks."""
        x = (pictures.float() / 255 - self.mean).permute(0, 3, 1, 2)
        masks = None
        for number, step in enumerate(self.features):
            if number == _AFTER_FIFTH_RELU and self.attention:
                masks = self.attention(x)
                x = x * masks
            elif number == _AFTER_FIFTH_RELU and self.filters:
                assert heatmaps is not None
                x = x * heatmaps
            x = step(x)
        return self.project(x.mean((2, 3))), masks


class Hands(nn.Module):
    """`hand` has the shape of a Siformer's input layers for the leading hand, so that it can start from them."""

    def __init__(self, values: int, config: VltConfig) -> None:
        super().__init__()
        self.hand = nn.Sequential(nn.Linear(values, 256), nn.SiLU(), nn.Linear(256, 128))
        self.join = nn.Sequential(nn.LayerNorm(256), nn.Linear(256, config.width))

    def forward(self, hands: Tensor, heatmaps: None = None) -> tuple[Tensor, None]:
        """(frames, 2, values) to (frames, width)."""
        return self.join(self.hand(hands).flatten(1)), None


class Hand(nn.Module):
    def __init__(self, values: int, config: VltConfig) -> None:
        super().__init__()
        hidden = 2 * config.width
        self.first = nn.Linear(values, hidden)
        self.block = nn.Sequential(nn.LayerNorm(hidden), nn.SiLU(), nn.Linear(hidden, hidden))
        self.last = nn.Sequential(nn.LayerNorm(hidden), nn.SiLU(), nn.Linear(hidden, config.width))

    def forward(self, hands: Tensor, heatmaps: None = None) -> tuple[Tensor, None]:
        """(frames, values) to (frames, width)."""
        x = self.first(hands)
        return self.last(x + self.block(x)), None
