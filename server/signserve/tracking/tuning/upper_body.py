"""Runs the pose network's costly layers on the part of its crop that a signer is in.

The crop has room for a whole body with its arms stretched out, and a camera shows the upper half at most. So the
layers down to a sixteenth of the size see only a window, and its edge cells then stand in for the rest.
"""

import numpy as np
import onnx
from onnx import helper, shape_inference

from signserve.tracking.tuning.graphs import constant, replace_nodes

_CELLS = 16  # across the crop, where the window ends
_MARGINS = np.array([[1, 3], [6, 3]])  # in cells: above and to the left, below and to the right
_NO_HEAT = -30


def keep_to_upper_body(model: onnx.ModelProto) -> None:
    graph = model.graph
    nodes = list(model.graph.node)
    shapes = {
        value.name: value.type.tensor_type.shape.dim for value in shape_inference.infer_shapes(model).graph.value_info
    }
    sides = [dims[2].dim_value if len(dims := shapes.get(node.output[0], ())) == 4 else 0 for node in nodes]
    kinds = [node.op_type for node in nodes]
    first_small = next(n for n, side in enumerate(sides) if side < _CELLS)
    last_large = max(n for n in range(first_small) if kinds[n] == "Add")

    def window(x: str, y: str, side: int) -> onnx.NodeProto:
        before, after = _MARGINS * side // _CELLS
        return helper.make_node(
            "Slice", [x, *(constant(graph, each) for each in (before, -after, np.array([2, 3])))], [y]
        )

    def whole(x: str, y: str, side: int, fill: float | None = None) -> onnx.NodeProto:
        widths = constant(graph, np.pad(_MARGINS * side // _CELLS, ((0, 0), (2, 0))).flatten())
        if fill is None:
            return helper.make_node("Pad", [x, widths], [y], mode="edge")
        return helper.make_node("Pad", [x, widths, constant(graph, np.array(fill, np.float32))], [y])

    # From the last to the first, so that the places hold. The heatmap's layers, which come last, keep to the window.
    for place, change in (
        (len(nodes) - 1, lambda x, y, side: whole(x, y, side, _NO_HEAT)),
        (kinds.index("Resize") + 1, window),
        (last_large + 1, whole),
        (kinds.index("Cast") + 1, window),
    ):
        x = nodes[place - 1].output[0]
        user = next(node for node in nodes[place:] if x in node.input)
        user.input[list(user.input).index(x)] = f"{x}_resized"
        nodes.insert(place, change(x, f"{x}_resized", sides[place - 1]))
    replace_nodes(graph, nodes)
