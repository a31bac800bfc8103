"""The sizes and switches of a VLT. The defaults are the paper's."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class VltConfig:
    input: Literal["rgb", "keypoints", "hand"] = "rgb"  # `hand` is one hand's keypoints, for fingerspelling
    channels: int = 64  # of VGG11's first convolution; its last has eight times as many
    spatial: Literal["attention", "heatmaps", "none"] = "attention"  # what multiplies the fifth convolution's output
    width: int = 512
    heads: int = 8
    feedforward: int = 2048
    layers: int = 2
    dropout: float = 0.1
    convolution: int = 5  # the depth-wise kernel; 0 is none
    query_convolution: int = 5
    local: bool = True  # the Gaussian bias
    relative: int = 16  # the farthest relative position; 0 is none
    reach: tuple[int, int] | None = None  # how many frames back and ahead attention may look; None is all

    def __post_init__(self) -> None:
        if self.layers < 1 or self.width % self.heads or self.width % 2:
            raise ValueError("a VLT needs a layer, and an even width that its heads can share")
        if any(kernel and kernel % 2 == 0 for kernel in (self.convolution, self.query_convolution)):
            raise ValueError("a convolution's kernel must be odd")
