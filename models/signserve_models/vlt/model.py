"""VLT: a front for each frame, Local Transformer layers, and a linear classifier for CTC."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from signserve_models.vlt.config import VltConfig
from signserve_models.vlt.fronts import Hand, Hands, Vgg
from signserve_models.vlt.local_transformer import LocalLayer, layer_norm
from signserve_models.vlt.sentence_embedding import SentenceEmbedding


class Outputs(NamedTuple):
    """Logits are (batch, frames, classes), with the blank last."""

    exits: list[Tensor]  # after each layer; the last is the answer
    visual_logits: Tensor  # from the front alone, for VAC
    masks: Tensor | None  # (all the batch's frames, 1, rows, columns), for SAC
    embeddings: tuple[Tensor, Tensor] | None  # of the front's and of the last layer's output, for SEC


class Vlt(nn.Module):
    """`window` is the frames that a gloss takes on average. `values` is the size of one hand's features."""

    def __init__(self, classes: int, window: float, config: VltConfig, values: int = 0) -> None:
        super().__init__()
        self.config = config
        self.window = window
        keypoint_front = Hand if config.input == "hand" else Hands
        self.front = Vgg(config) if config.input == "rgb" else keypoint_front(values, config)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(LocalLayer(config, window) for _ in range(config.layers))
        self.norms = nn.ModuleList(layer_norm(config.width) for _ in range(config.layers))
        self.classifier = nn.Linear(config.width, classes)
        self.visual_classifier = nn.Linear(config.width, classes)
        self.sentence = SentenceEmbedding(config)

    def forward(self, frames: Tensor, lengths: Tensor, heatmaps: Tensor | None = None, embed: bool = False) -> Outputs:
        """`frames` has all the sentences' frames end to end, so that padding never reaches the front."""
        features, masks = self.front(frames, heatmaps)
        visual = pad_sequence(list(features.split(lengths.tolist())), batch_first=True)
        mask = torch.arange(visual.shape[1], device=visual.device) < lengths[:, None].to(visual.device)
        x = self.dropout(visual)
        exits = []
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = layer(x, mask)
            exits.append(self.classifier(norm(x)))
        embeddings = (self.sentence(visual, mask), self.sentence(self.norms[-1](x), mask)) if embed else None
        return Outputs(exits, self.visual_classifier(visual), masks, embeddings)
