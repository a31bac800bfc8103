"""Builds an ONNX graph a node at a time, or puts such nodes into an existing one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper


def declared(name: str, shape: Sequence[int | str | None], kind: int = TensorProto.FLOAT) -> ValueInfoProto:
    """An input or an output."""
    return helper.make_tensor_value_info(name, kind, shape)


def weights_of(graph: GraphProto) -> dict[str, NDArray[Any]]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def replace_nodes(graph: GraphProto, nodes: Sequence[NodeProto], constants: Sequence[TensorProto] = ()) -> None:
    """The `constants` are added, and weights that no node uses any more go."""
    used = {name for node in nodes for name in node.input}
    graph.ClearField("node")
    graph.node.extend(nodes)
    graph.initializer.extend(constants)
    for number in reversed([n for n, tensor in enumerate(graph.initializer) if tensor.name not in used]):
        del graph.initializer[number]


class GraphBuilder:
    """The names that it makes up begin with `prefix`. The tracker's int8 ranges go by those names."""

    def __init__(self, prefix: str = "") -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = prefix

    def __call__(self, kind: str, *inputs: Any, out: str | None = None, **attributes: Any) -> str:
        """Adds a node and gives its output's name. An input is a name, or a constant to store as int64 or float32."""
        names = [each if isinstance(each, str) else self.constant(_standard(each)) for each in inputs]
        out = out or f"{self._prefix}t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [out], **attributes))
        return out

    def model(self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto], opset: int = 17) -> ModelProto:
        graph = helper.make_graph(self.nodes, "signserve", inputs, outputs, self.constants)
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])

    def constant(self, array: NDArray[Any], name: str | None = None) -> str:
        """Stores it with the type that it has, and gives its name."""
        self.constants.append(numpy_helper.from_array(array, name or f"{self._prefix}w{len(self.constants)}"))
        return self.constants[-1].name


def _standard(value: Any) -> NDArray[Any]:
    return np.asarray(value, np.int64 if np.asarray(value).dtype.kind == "i" else np.float32)
