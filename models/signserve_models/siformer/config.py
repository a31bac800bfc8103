"""The sizes and switches of a Siformer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SiformerConfig:
    """Triples are for the left hand, the right hand and the body. `docs/recipes.md` explains each option."""

    project: bool = True  # False feeds the input as it is, as the paper does, and `widths` goes unused
    widths: tuple[int, int, int] = (64, 128, 32)
    heads: tuple[int, int, int] = (2, 4, 1)
    layers: int = 3
    feedforward: int | None = None  # None is twice the width
    norm_first: bool = True
    activation: Literal["relu", "silu"] = "silu"
    convolution: int = 3  # a depth-wise kernel over time in each layer; 0 is none
    positions: Literal["frame", "element", "absolute"] = "frame"
    attention: Literal["full", "probsparse"] = "full"
    distil: bool = False
    decoder_layers: int = 1
    decoder_heads: int = 4
    classifier: Literal["cosine", "linear"] = "cosine"
    vote: int = 192
    embedding: int = 320
    scale: float = 16.0
    dropout: float = 0.0
    drop_path: float = 0.1
    vote_dropout: float = 0.2

    def __post_init__(self) -> None:
        if self.layers < 1 or self.decoder_layers < 1:
            raise ValueError("a Siformer needs at least one encoder layer and one decoder layer")
        if self.convolution and self.convolution % 2 == 0:
            raise ValueError(f"the convolution's kernel must be odd, got {self.convolution}")
