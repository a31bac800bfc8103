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
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from signserve.bundles.vlt_layer import IR_VERSION, OPSET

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
    weights = [weight for weight in graph.initializer if weight.name in used]
    halved = {weight.name for weight in weights if weight.data_type == TensorProto.FLOAT}
    nodes = [helper.make_node("Cast", [name], [f"{name}:float"], to=TensorProto.FLOAT) for name in sorted(halved)]
    for node in graph.node:
        inputs = [f"{name}:float" if name in halved else name for name in node.input]
        nodes.append(helper.make_node(node.op_type, inputs, node.output))
        nodes[-1].attribute.extend(node.attribute)
    arrays = {weight.name: numpy_helper.to_array(weight) for weight in weights}
    weights = [numpy_helper.from_array(x.astype(np.float16) if key in halved else x, key) for key, x in arrays.items()]
    ends = [[helper.make_value_info(value.name, value.type) for value in side] for side in (graph.input, graph.output)]
    return serialise(helper.make_graph(nodes, "signserve", ends[0], ends[1], weights))


def serialise(graph: onnx.GraphProto) -> bytes:
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    return bytes(model.SerializeToString())
