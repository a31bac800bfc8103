"""A Siformer as one ONNX file a layer, and the way back from those files to torch weights.

Weights keep their torch names and are stored as float16, which ONNX Runtime widens once, as it loads. So a
bundle is half the size, and needs no second copy of its weights for fine-tuning.
"""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from signserve.keypoints.features import STREAMS
from signserve.recognition.bundle import Bundle
from signserve_models.siformer import Siformer

CLASSIFIER, DECODER = "classifier.onnx", "decoder.onnx"
_OPSET, _IR_VERSION = 18, 9


class _Layer(nn.Module):
    """Takes the state so far. Gives the next state, which the last layer leaves out, and then an exit's output."""

    def __init__(self, model: Siformer, index: int) -> None:
        super().__init__()
        self.model, self.index = model, index

    def forward(self, state: Sequence[Tensor]) -> tuple[Tensor, ...]:
        model, last = self.model, self.index == self.model.depth - 1
        streams = model.layer(self.index, state[: len(STREAMS)])
        memory = model.memory(streams)
        if model.config.classifier == "linear":
            return (model.decode(memory),) if last else (*streams, model.exits[self.index](memory))
        votes = [*state[len(STREAMS) :], model.exits[self.index](memory), *([model.decode(memory)] if last else [])]
        so_far = torch.cat(votes, -1)
        embedding = model.readouts[self.index](so_far)
        return (embedding,) if last else (*streams, so_far, embedding)


class _Decoder(nn.Module):
    def __init__(self, model: Siformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, state: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return (self.model.decode(self.model.memory(state)),)


@torch.no_grad()
def round_to_half(model: Siformer) -> None:
    """So that what is fitted and measured afterwards is what gets stored."""
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor.is_floating_point():
            tensor.copy_(tensor.half())


@torch.no_grad()
def export_layers(model: Siformer, streams: Sequence[Tensor]) -> dict[str, bytes]:
    """`streams` is any input of two or more signs."""
    model.eval()
    files, state = {}, list(streams)
    for index in range(model.depth):
        layer = _Layer(model, index).eval()
        outputs = layer(state)
        files[f"layer{index + 1}.onnx"] = _export(layer, state, len(outputs))
        state = list(outputs[:-1]) or state
    if model.config.classifier == "linear" and model.depth > 1:
        files[DECODER] = _export(_Decoder(model).eval(), state, 1)
    return files


def _export(module: nn.Module, state: list[Tensor], outputs: int) -> bytes:
    names = [*STREAMS, "votes"]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            (state,),
            input_names=names[: len(state)],
            output_names=[*(f"next_{name}" for name in names[: outputs - 1]), "output"],
            dynamic_shapes=([{0: torch.export.Dim.DYNAMIC}] * len(state),),
            opset_version=_OPSET,
            optimize=False,  # folding would rename the weights; ONNX Runtime does it as it loads
            verbose=False,
        )
    assert program is not None
    return _compact(program.model_proto)


def _compact(model: onnx.ModelProto) -> bytes:
    """Drops unused weights and the exporter's notes, which hold this machine's paths, and halves the weights."""
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    weights = [weight for weight in graph.initializer if weight.name in used]
    halved = {weight.name for weight in weights if weight.data_type == TensorProto.FLOAT}
    nodes = [helper.make_node("Cast", [name], [f"{name}:float"], to=TensorProto.FLOAT) for name in sorted(halved)]
    for node in graph.node:
        inputs = [f"{name}:float" if name in halved else name for name in node.input]
        nodes.append(helper.make_node(node.op_type, inputs, node.output))
        nodes[-1].attribute.extend(node.attribute)
    weights = [
        numpy_helper.from_array(
            numpy_helper.to_array(w).astype(np.float16) if w.name in halved else numpy_helper.to_array(w), w.name
        )
        for w in weights
    ]
    ends = [[helper.make_value_info(value.name, value.type) for value in side] for side in (graph.input, graph.output)]
    return _serialise(helper.make_graph(nodes, "siformer", ends[0], ends[1], weights))


def _serialise(graph: onnx.GraphProto) -> bytes:
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())


def export_classifier(centres: Tensor, scale: float) -> bytes:
    nodes = [
        helper.make_node("Cast", ["centres"], ["centres:float"], to=TensorProto.FLOAT),
        helper.make_node("Gemm", ["embedding", "centres:float"], ["logits"], alpha=scale, transB=1),
    ]
    embedding = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["n", centres.shape[1]])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["n", len(centres)])
    stored = numpy_helper.from_array(centres.half().numpy(), "centres")
    return _serialise(helper.make_graph(nodes, "classifier", [embedding], [logits], [stored]))


def stored_weights(bundle: Bundle) -> dict[str, Tensor]:
    """A bundle's weights by their names in a `Siformer`, and its `centres`."""
    weights = {}
    for name in bundle.manifest.networks:
        for stored in onnx.load_from_string(bundle.read(name)).graph.initializer:
            tensor = torch.from_numpy(numpy_helper.to_array(stored).copy())
            weights[stored.name.removeprefix("model.")] = tensor.float() if tensor.is_floating_point() else tensor
    return weights
