"""VLT's losses. The blank is the last class."""

import torch
from torch import Tensor
from torch.nn import functional as F

SEC_MARGIN = 2.0
VAC_TEMPERATURE = 8.0


def ctc(logits: Tensor, lengths: Tensor, labels: list[list[int]]) -> Tensor:
    """Each sentence's loss over its label's length, averaged. A label that cannot fit counts as zero."""
    flat = torch.tensor([n for label in labels for n in label])
    counts = torch.tensor([len(label) for label in labels])
    log_probs = logits.float().log_softmax(-1).transpose(0, 1)
    return F.ctc_loss(log_probs, flat.long(), lengths.cpu(), counts, logits.shape[-1] - 1, zero_infinity=True)


def heatmaps(points: Tensor, cells: int, gamma: float) -> Tensor:
    """(frames, points, 2) of x and y from 0 to 1, as (frames, 1, cells, cells). A NaN point draws nothing."""
    squares = (torch.arange(cells) - points[..., None] * (cells - 1)).square() / (2 * (cells / gamma) ** 2)
    each = torch.exp(-squares[:, :, 1, :, None] - squares[:, :, 0, None, :])
    return each.nan_to_num().amax(1, keepdim=True)


def sac(masks: Tensor, targets: Tensor) -> Tensor:
    """Spatial attention consistency."""
    return F.mse_loss(masks.float(), targets)


def sec_gaps(visual: Tensor, sequential: Tensor) -> Tensor:
    """d(anchor, positive) − d(anchor, negative) for each sentence, whose negative is its neighbour in the batch."""
    anchor = visual.detach()
    return F.cosine_similarity(anchor, sequential.roll(1, 0)) - F.cosine_similarity(anchor, sequential)


def sec(visual: Tensor, sequential: Tensor) -> Tensor:
    """Sentence embedding consistency."""
    return (sec_gaps(visual, sequential) + SEC_MARGIN).relu().mean()


def visual_alignment(main: Tensor, visual: Tensor, lengths: Tensor) -> Tensor:
    """VAC's τ²·KL(main ‖ visual) over the glosses, the blank left out, averaged over the unpadded frames."""
    mask = torch.arange(main.shape[1], device=main.device) < lengths[:, None].to(main.device)
    teacher, student = ((z[mask][:, :-1].float() / VAC_TEMPERATURE).log_softmax(-1) for z in (main.detach(), visual))
    return VAC_TEMPERATURE**2 * F.kl_div(student, teacher, reduction="batchmean", log_target=True)
