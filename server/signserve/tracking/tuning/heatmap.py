"""Makes the pose network give out only the cells of its heatmap that are read: 8 kB of 640."""

import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto

from signserve.runtime.graphs import GraphBuilder, declared, replace_nodes
from signserve.tracking.outputs import HEAT_WINDOW, HEATMAP_CELLS, POSE_POINTS, SIZES


def crop_heatmap(graph: onnx.GraphProto) -> None:
    """The last output becomes the `windows` of `pose_points`. Beyond the heatmap, a window repeats its edge."""
    raw, _, heatmap = graph.output
    *nodes, to_channels_last = graph.node
    side = len(HEAT_WINDOW)
    add = GraphBuilder("windows_")
    points = add("Reshape", raw.name, [0, POSE_POINTS, 5, 1])
    scaled = add("Mul", points, HEATMAP_CELLS / SIZES["pose"])
    cells = add("Cast", add("Floor", scaled), to=TensorProto.INT64)  # float16 could not count 4,096 cells

    def around(coordinate: int, offsets: ArrayLike) -> str:
        cell = add("Slice", cells, [coordinate], [coordinate + 1], [2])
        return add("Clip", add("Add", cell, offsets), 0, HEATMAP_CELLS - 1)

    rows = add("Mul", around(1, HEAT_WINDOW[:, None]), HEATMAP_CELLS)
    indices = add("Add", rows, around(0, HEAT_WINDOW))
    flat = [0, POSE_POINTS, -1]
    heat = add("GatherElements", add("Reshape", to_channels_last.input[0], flat), add("Reshape", indices, flat), axis=2)
    windows = add("Reshape", heat, [0, POSE_POINTS, side, side])
    heatmap.CopyFrom(declared(windows, [None, POSE_POINTS, side, side]))
    replace_nodes(graph, nodes + add.nodes, add.constants)
