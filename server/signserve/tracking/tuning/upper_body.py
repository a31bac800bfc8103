"""Runs the pose network's costly layers on the part of its crop that a signer is in.

The crop has room for a whole body with its arms stretched out, and a camera shows the upper half at most. So the
layers down to a sixteenth of the size see only a window, and its edge cells then stand in for the rest.
"""

import numpy as np
import onnx
from onnx import shape_inference

from signserve.runtime.graphs import GraphBuilder, replace_nodes

_CELLS = 16  # across the crop, where the window ends
_MARGINS = np.array([[1, 3], [6, 3]])  # in cells: above and to the left, below and to the right
_NO_HEAT = -30.0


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
    add = GraphBuilder("upper_body_")

    def window(x: str, side: int) -> str:
        before, after = _MARGINS * side // _CELLS
        return add("Slice", x, before, -after, [2, 3], out=f"{x}_resized")

    def whole(x: str, side: int, fill: float | None = None) -> str:
        widths = np.pad(_MARGINS * side // _CELLS, ((0, 0), (2, 0))).flatten()
        if fill is None:
            return add("Pad", x, widths, mode="edge", out=f"{x}_resized")
        return add("Pad", x, widths, fill, out=f"{x}_resized")

    # From the last to the first, so that the places hold. The heatmap's layers, which come last, keep to the window.
    for place, change in (
        (len(nodes) - 1, lambda x, side: whole(x, side, _NO_HEAT)),
        (kinds.index("Resize") + 1, window),
        (last_large + 1, whole),
        (kinds.index("Cast") + 1, window),
    ):
        x = nodes[place - 1].output[0]
        user = next(node for node in nodes[place:] if x in node.input)
        user.input[list(user.input).index(x)] = change(x, sides[place - 1])
        nodes.insert(place, add.nodes[-1])
    replace_nodes(graph, nodes, add.constants)
