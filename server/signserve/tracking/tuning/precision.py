"""Fewer bits: int8 for a CPU, float16 for a GPU."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from signserve.runtime.graphs import GraphBuilder, replace_nodes, weights_of

_MAX_WEIGHT = 63  # seven bits: without VNNI, x86 adds pairs of products in sixteen, and eight would overflow


def to_int8(graph: onnx.GraphProto, ranges: Mapping[str, Sequence[float]]) -> None:
    """Rounds the tensors whose least and greatest values are given, and the weights of the convolutions between them.

    ONNX Runtime fuses each operator with the rounding on both sides of it into an integer one.
    """
    weights = weights_of(graph)
    add = GraphBuilder("int8_")
    ends = {node.input[0]: node.output[0] for node in graph.node if node.op_type in ("Clip", "Relu")}
    steps = {name: np.float32((high - low) / 255) for name, (low, high) in ranges.items()}
    for node in graph.node:
        result = node.output[0]
        if node.op_type == "Conv" and node.input[0] in ranges and ends.get(result, result) in ranges:
            kernel, bias = (weights[name] for name in node.input[1:])
            scales = np.maximum(np.abs(kernel).max((1, 2, 3)), 1e-4) / np.float32(_MAX_WEIGHT)
            for place, values, scale, kind in (
                (1, kernel, scales, np.int8),
                (2, bias, scales * steps[node.input[0]], np.int32),
            ):
                rounded = np.rint(values.T / scale).T.astype(kind)
                inputs = map(add.constant, (rounded, scale, np.zeros(len(scale), kind)))
                node.input[place] = add("DequantizeLinear", *inputs, axis=0)
        add.nodes.append(node)
        if result in ranges:
            node.output[0] = f"{result}_exact"
            zero = np.array(round(-ranges[result][0] / steps[result]), np.uint8)
            grid = steps[result], add.constant(zero)
            add("DequantizeLinear", add("QuantizeLinear", node.output[0], *grid), *grid, out=result)
    replace_nodes(graph, add.nodes, add.constants)


def to_half(graph: onnx.GraphProto) -> None:
    """For a graph that opens with a Cast. MediaPipe's weights are float16 to begin with; the outputs stay float32."""
    scales = {node.input[2] for node in graph.node if node.op_type == "Resize"}  # which must be float32
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and tensor.name not in scales:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    graph.node[0].attribute[0].i = TensorProto.FLOAT16
    for output in graph.output:
        graph.node.append(helper.make_node("Cast", [output.name], [f"{output.name}_float"], to=TensorProto.FLOAT))
        output.name += "_float"
