"""Siformer: three feature-isolated encoders, an internal classifier after each layer, and a class-query decoder."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from signserve_models.siformer.classifiers import JoinedLinearExits, PooledExit, Prototypes, Vote
from signserve_models.siformer.config import SiformerConfig
from signserve_models.siformer.encoder import Encoder
from signserve_models.siformer.layers import Decoder


class Siformer(nn.Module):
    """`streams` are the left hand's, the right hand's and the body's (batch, frames, values).

    Each layer's exit and the decoder give a vote. With linear classifiers, as in the paper, a vote is the
    logits. With cosine classifiers, `readouts` take the votes so far to one embedding space, in which each class
    has a centre; they are fitted after training, in closed form.
    """

    def __init__(self, inputs: Sequence[int], frames: int, classes: int, config: SiformerConfig) -> None:
        super().__init__()
        self.config = config
        self.parts = nn.ModuleList(
            Encoder(values, width, heads, frames, config)
            for values, width, heads in zip(inputs, config.widths, config.heads, strict=True)
        )
        widths = [encoder.width for encoder in self.encoders]
        frames = self.encoders[0].frames
        self.depth = len(self.encoders[0].layers)
        self.decoder = Decoder(sum(widths), config)
        self.classifier: nn.Module
        self.head: nn.Module
        if config.classifier == "cosine":
            self.exits = nn.ModuleList(PooledExit(sum(widths), frames, config) for _ in range(self.depth))
            self.head = Vote(sum(widths), config)
            self.classifier = Prototypes(self.depth + 1, classes, config)
            counts = [*range(1, self.depth), self.depth + 1]  # the last layer's readout has the decoder's vote too
            self.readouts = nn.ModuleList(nn.Linear(count * config.vote, config.embedding) for count in counts)
            self.readouts.requires_grad_(False)
        else:
            self.exits = nn.ModuleList(JoinedLinearExits(widths, frames, classes) for _ in range(self.depth))
            self.head = nn.Linear(sum(widths), classes)
            self.classifier = nn.Identity()
            for module in self.modules():
                if isinstance(module, nn.Linear):
                    nn.init.xavier_uniform_(module.weight)

    @property
    def encoders(self) -> list[Encoder]:
        return cast(list[Encoder], list(self.parts))

    def layer(self, index: int, streams: Sequence[Tensor]) -> list[Tensor]:
        """Takes the streams through one layer of their encoders."""
        return [
            encoder.layers[index](x if index else encoder.embed(x))
            for encoder, x in zip(self.encoders, streams, strict=True)
        ]

    def memory(self, streams: Sequence[Tensor]) -> Tensor:
        """The encoders' outputs side by side: (batch, frames, the sum of their widths)."""
        return torch.cat([encoder.norm(x) for encoder, x in zip(self.encoders, streams, strict=True)], -1)

    def decode(self, memory: Tensor) -> Tensor:
        result: Tensor = self.head(self.decoder(memory))
        return result

    def votes(self, streams: Sequence[Tensor]) -> Tensor:
        """Each layer's vote and then the decoder's: (layers + 1, batch, vote)."""
        votes = []
        for index, leave in enumerate(self.exits):
            streams = self.layer(index, streams)
            memory = self.memory(streams)
            votes.append(leave(memory))
        return torch.stack([*votes, self.decode(memory)])

    def forward(self, streams: Sequence[Tensor]) -> Tensor:
        """The logits to train on: (layers + 1, batch, classes)."""
        logits: Tensor = self.classifier(self.votes(streams))
        return logits
