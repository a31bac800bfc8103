"""The extractor that the SEC loss compares sentences with. It is used in training only."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signserve_models.vlt.config import VltConfig
from signserve_models.vlt.local_transformer import LocalLayer, layer_norm


def sinusoids(frames: int, width: int) -> Tensor:
    angles = torch.arange(frames)[:, None] * 10000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class SentenceEmbedding(nn.Module):
    """A learned token reads the whole sentence through one layer that has no local bias."""

    def __init__(self, config: VltConfig) -> None:
        super().__init__()
        self.token = nn.Parameter(torch.randn(1, 1, config.width))
        self.layer = LocalLayer(replace(config, local=False, relative=0, query_convolution=0, reach=None), 1)
        self.norm = layer_norm(config.width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """(batch, frames, width) to (batch, width)."""
        x = torch.cat([self.token.expand(len(x), -1, -1), x], 1)
        x = x + sinusoids(*x.shape[1:]).to(x.device)
        x = torch.cat([x[:, :1], self.layer.convolve(x[:, 1:], mask)], 1)  # the token bypasses the convolution
        result: Tensor = self.norm(self.layer.attend(x, F.pad(mask, (1, 0), value=True))[:, 0])
        return result
