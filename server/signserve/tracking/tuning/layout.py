"""Rewrites that change no result."""

import onnx
from onnx import TensorProto, helper

from signserve.runtime.graphs import GraphBuilder, replace_nodes, weights_of


def fold_pads(graph: onnx.GraphProto) -> None:
    """A border of zeros becomes the padding of the convolution that follows it."""
    weights = weights_of(graph)
    nodes = list(graph.node)
    for pad in [node for node in nodes if node.op_type == "Pad"]:
        users = [node for node in nodes if pad.output[0] in node.input]
        widths = weights[pad.input[1]].reshape(2, 4)
        if [node.op_type for node in users] == ["Conv"] and not widths[:, :2].any():
            pads = next(attribute for attribute in users[0].attribute if attribute.name == "pads")
            pads.ints[:] = (widths[:, 2:].flatten() + list(pads.ints)).tolist()
            users[0].input[0] = pad.input[0]
            nodes.remove(pad)
    replace_nodes(graph, nodes)


def prelu_as_convolutions(graph: onnx.GraphProto) -> None:
    """As a·x + (1 − a)·relu(x). The CPU's PRelu leaves the blocked layout, and takes half of `hand_finder`'s time."""
    weights = weights_of(graph)
    add = GraphBuilder("prelu_")
    for node in graph.node:
        if node.op_type != "PRelu":
            add.nodes.append(node)
            continue
        x, slopes = node.input[0], weights[node.input[1]].reshape(-1, 1, 1, 1)
        line = add("Conv", x, slopes, group=len(slopes))
        add("Add", line, add("Conv", add("Relu", x), 1 - slopes, group=len(slopes)), out=node.output[0])
    replace_nodes(graph, add.nodes, add.constants)


def cast_first(graph: onnx.GraphProto) -> None:
    """Swaps the opening Transpose and Cast: TensorRT can do nothing with uint8 but cast it."""
    transpose, cast, *rest = graph.node
    first = helper.make_node("Cast", transpose.input, transpose.output, to=TensorProto.FLOAT)
    second = helper.make_node("Transpose", cast.input, cast.output, perm=[0, 3, 1, 2])
    replace_nodes(graph, [first, second, *rest])
