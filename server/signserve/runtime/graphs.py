"""Builds an ONNX graph, a node at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper


def declared(name: str, shape: Sequence[int | str | None], kind: int = TensorProto.FLOAT) -> ValueInfoProto:
    """An input or an output."""
    return helper.make_tensor_value_info(name, kind, shape)


class GraphBuilder:
    """The names that it makes up begin with `prefix`. The tracker's int8 ranges go by those names."""

    def __init__(self, prefix: str = "") -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = prefix

    def __call__(self, kind: str, *inputs: Any, out: str | None = None, **attributes: Any) -> str:
        """Adds a node and gives its output's name. An input is a name, or a constant to store as int64 or float32."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        out = out or f"{self._prefix}t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [out], **attributes))
        return out

    def model(self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto], opset: int = 17) -> ModelProto:
        graph = helper.make_graph(self.nodes, "signserve", inputs, outputs, self.constants)
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self.constants.append(numpy_helper.from_array(array, name := f"{self._prefix}w{len(self.constants)}"))
        return name
