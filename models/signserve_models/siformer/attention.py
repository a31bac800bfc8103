"""Self-attention over a sign's frames: full, or ProbSparse."""

import math

import torch
from torch import Tensor, nn


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """softmax(QKᵀ/√d)V. At a few dozen frames this is quicker on a CPU than torch's fused kernel."""
    return (query @ key.transpose(-1, -2) / math.sqrt(query.shape[-1])).softmax(-1) @ value


def sample_size(frames: int) -> int:
    return min(frames, 5 * math.ceil(math.log(max(frames, 2))))


def probsparse(query: Tensor, key: Tensor, value: Tensor, sampled: Tensor) -> Tensor:
    """Only the u queries with the most peaked scores attend; the others get the mean of the values.

    query, key, value: (batch, heads, frames, d). sampled: (frames, u), the keys that each query is judged on.
    """
    frames, active = sampled.shape
    scores = (query.detach().unsqueeze(-2) * key.detach()[:, :, sampled]).sum(-1)
    peakedness = scores.amax(-1) - scores.sum(-1) / frames
    chosen = peakedness.topk(active, dim=-1).indices.unsqueeze(-1).expand(-1, -1, -1, query.shape[-1])
    lazy = value.mean(-2, keepdim=True).expand_as(value)
    return lazy.scatter(2, chosen, attend(query.gather(2, chosen), key, value))


class SelfAttention(nn.Module):
    sampled: Tensor | None

    def __init__(self, width: int, heads: int, frames: int, sparse: bool) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"a width of {width} cannot be shared among {heads} heads")
        self.heads = heads
        self.project_in = nn.Linear(width, 3 * width)
        self.project_out = nn.Linear(width, width)
        # Training draws keys anew each step. Inference uses this one draw, so that an input has one answer.
        self.register_buffer("sampled", torch.randint(frames, (frames, sample_size(frames))) if sparse else None)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, frames, width) to the same."""
        query, key, value = self.project_in(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind(0)
        if self.sampled is None:
            mixed = attend(query, key, value)
        else:
            sampled = torch.randint_like(self.sampled, len(self.sampled)) if self.training else self.sampled
            mixed = probsparse(query, key, value, sampled)
        result: Tensor = self.project_out(mixed.transpose(1, 2).flatten(2))
        return result
