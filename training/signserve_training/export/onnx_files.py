"""Torch modules as small ONNX files.

Weights keep their torch names and are stored as float16, which ONNX Runtime widens once, as it loads. So a
bundle is half the size, and needs no second copy of its weights for fine-tuning.
"""

import logging
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from signserve.bundles.vlt_layer import OPSET
from signserve.runtime.graphs import GraphBuilder, weights_of

Function = Callable[[Any, Sequence[Tensor]], tuple[Tensor, ...]]


@torch.no_grad()
def round_to_half(model: nn.Module) -> None:
    """So that what is fitted and measured afterwards is what gets stored."""
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor.is_floating_point():
            tensor.copy_(tensor.half())


class _Part(nn.Module):
    def __init__(self, model: Any, function: Function) -> None:
        super().__init__()
        self.model = model
        self.function = function

    def forward(self, state: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return self.function(self.model, state)


def to_onnx(model: nn.Module, part: Function, state: list[Tensor], inputs: list[str], outputs: list[str]) -> bytes:
    """What `part` computes with the model from inputs like `state`. The first axis of each is left free."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Part(model, part).eval(),
            (state,),
            input_names=inputs,
            output_names=outputs,
            dynamic_shapes=([{0: torch.export.Dim.DYNAMIC}] * len(state),),
            opset_version=OPSET,
            optimize=False,  # folding would rename the weights; ONNX Runtime does it as it loads
            verbose=False,
        )
    assert program is not None
    return _compact(program.model_proto)


def _compact(model: onnx.ModelProto) -> bytes:
    """Drops unused weights and the exporter's notes, which hold local paths, and halves the weights."""
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    weights = {name: array for name, array in weights_of(graph).items() if name in used}
    halved = {name for name, array in weights.items() if array.dtype == np.float32}
    node = GraphBuilder()
    widened = {name: node("Cast", name, to=TensorProto.FLOAT, out=f"{name}:float") for name in sorted(halved)}
    for each in graph.node:
        node.nodes.append(helper.make_node(each.op_type, [widened.get(name, name) for name in each.input], each.output))
        node.nodes[-1].attribute.extend(each.attribute)
    for name, array in weights.items():
        node.constant(array.astype(np.float16) if name in halved else array, name)
    ends = [[helper.make_value_info(value.name, value.type) for value in side] for side in (graph.input, graph.output)]
    return bytes(node.model(ends[0], ends[1], OPSET).SerializeToString())
