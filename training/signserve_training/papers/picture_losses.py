"""The losses of the papers' RGB models: SAC, and VAC's two."""

from collections.abc import Iterator

from torch import Tensor

from signserve_models.vlt import losses
from signserve_models.vlt.model import Outputs
from signserve_training.recipe import SentenceLosses


def picture_losses(
    outputs: Outputs, lengths: Tensor, heatmaps: Tensor | None, labels: list[list[int]], weights: SentenceLosses
) -> Iterator[Tensor]:
    if weights.sac and outputs.masks is not None and heatmaps is not None:
        yield weights.sac * losses.sac(outputs.masks, heatmaps.to(outputs.masks.device))
    if weights.visual_enhancement:
        yield weights.visual_enhancement * losses.ctc(outputs.visual_logits, lengths, labels)
    if weights.visual_alignment:
        yield weights.visual_alignment * losses.visual_alignment(outputs.exits[-1], outputs.visual_logits, lengths)
