"""Small edits to an ONNX graph."""

from collections.abc import Sequence
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import numpy_helper


def replace_nodes(graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto]) -> None:
    """Weights that no node uses any more go too."""
    used = {name for node in nodes for name in node.input}
    graph.ClearField("node")
    graph.node.extend(nodes)
    for number in reversed([n for n, tensor in enumerate(graph.initializer) if tensor.name not in used]):
        del graph.initializer[number]


def constant(graph: onnx.GraphProto, values: NDArray[Any]) -> str:
    """Adds one, and gives its name."""
    name = f"c{len(graph.node)}_{len(graph.initializer)}"
    graph.initializer.append(numpy_helper.from_array(values, name))
    return name


def weights_of(graph: onnx.GraphProto) -> dict[str, NDArray[Any]]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
