"""Makes the pose network give out only the cells of its heatmap that are read: 8 kB of 640."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper

from signserve.tracking.outputs import HEAT_WINDOW, HEATMAP_CELLS, POSE_POINTS, SIZES
from signserve.tracking.tuning.graphs import constant, replace_nodes


def crop_heatmap(graph: onnx.GraphProto) -> None:
    """The last output becomes the `windows` of `pose_points`. Beyond the heatmap, a window repeats its edge."""
    raw, _, heatmap = graph.output
    *nodes, to_channels_last = graph.node
    side = len(HEAT_WINDOW)

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        result = f"windows_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def integers(values: ArrayLike) -> str:
        return constant(graph, np.array(values, np.int64))

    points = add("Reshape", raw.name, integers([0, POSE_POINTS, 5, 1]))
    scaled = add("Mul", points, constant(graph, np.array(HEATMAP_CELLS / SIZES["pose"], np.float32)))
    cells = add("Cast", add("Floor", scaled), to=TensorProto.INT64)  # float16 could not count 4,096 cells

    def around(coordinate: int, offsets: ArrayLike) -> str:
        cell = add("Slice", cells, integers([coordinate]), integers([coordinate + 1]), integers([2]))
        return add("Clip", add("Add", cell, integers(offsets)), integers(0), integers(HEATMAP_CELLS - 1))

    rows = add("Mul", around(1, HEAT_WINDOW[:, None]), integers(HEATMAP_CELLS))
    indices = add("Add", rows, around(0, HEAT_WINDOW))
    flat = integers([0, POSE_POINTS, -1])
    heat = add("GatherElements", add("Reshape", to_channels_last.input[0], flat), add("Reshape", indices, flat), axis=2)
    windows = add("Reshape", heat, integers([0, POSE_POINTS, side, side]))
    heatmap.CopyFrom(helper.make_tensor_value_info(windows, TensorProto.FLOAT, [None, POSE_POINTS, side, side]))
    replace_nodes(graph, nodes)
