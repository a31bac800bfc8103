"""Each network's optimisers. A checkpoint knows their state by position, so the groups must keep their order."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from signserve_models.siformer.model import Siformer
from signserve_models.vlt.model import Vlt
from signserve_training.recipe import BaseTraining

_SLOW_RATE = 0.1


def orthogonalise(matrices: Tensor) -> Tensor:
    """Brings the singular values of (n, rows, columns) near 1, by five Newton-Schulz steps."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


class Muon(Optimizer):
    """Orthogonalised momentum for the matrices of hidden layers (Jordan et al., 2024).

    Steps are scaled to the size of AdamW's, so one learning rate and one weight decay serve both. torch's own works
    in bfloat16, which takes many times longer on a CPU that only emulates it.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float, momentum: float = 0.9) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            alike = defaultdict(list)
            for parameter in group["params"]:
                if parameter.grad is not None:
                    velocity = self.state[parameter].setdefault("velocity", torch.zeros_like(parameter))
                    velocity.lerp_(parameter.grad, 1 - group["momentum"])
                    direction = parameter.grad.lerp(velocity, group["momentum"]).flatten(1)
                    alike[direction.shape].append((parameter, direction))
            for shape, pairs in alike.items():
                steps = orthogonalise(torch.stack([direction for _, direction in pairs]))
                for (parameter, _), step in zip(pairs, steps, strict=True):
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.add_(step.reshape_as(parameter), alpha=-0.2 * group["lr"] * max(shape) ** 0.5)


def optimisers_for(model: Siformer | Vlt, options: BaseTraining) -> list[Optimizer]:
    return _for_siformer(model, options) if isinstance(model, Siformer) else _for_vlt(model, options)


def _for_siformer(model: Siformer, options: BaseTraining) -> list[Optimizer]:
    rate, decay = options.learning_rate, options.weight_decay
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if options.optimiser == "adamw":
        return [AdamW(trained, rate, weight_decay=decay, fused=True)]
    hidden = [module.weight for module in model.parts.modules() if isinstance(module, nn.Linear)]
    rest = [parameter for parameter in trained if all(parameter is not matrix for matrix in hidden)]
    groups = [
        {"params": [parameter for parameter in rest if parameter.ndim > 1], "weight_decay": decay},
        {"params": [parameter for parameter in rest if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    return [Muon(hidden, rate, decay), AdamW(groups, rate, betas=(0.9, 0.98), fused=True)]


def _for_vlt(model: Vlt, options: BaseTraining) -> list[Optimizer]:
    """A sentence model's embedding extractor learns at a fraction of the rate."""
    slow = [] if model.config.input == "hand" else list(model.sentence.parameters())
    rate, decay = options.learning_rate, options.weight_decay
    modules = (module for part in (model.front, model.layers) for module in part.modules())
    hidden = [m.weight for m in modules if options.optimiser == "muon" and isinstance(m, nn.Linear | nn.Conv2d)]
    apart = set(map(id, [*hidden, *slow]))
    groups: list[dict[str, Any]] = [{"params": [each for each in model.parameters() if id(each) not in apart]}]
    groups += [{"params": slow, "lr": _SLOW_RATE * rate}] if slow else []
    return [AdamW(groups, rate, weight_decay=decay, fused=True), *([Muon(hidden, rate, decay)] if hidden else [])]
