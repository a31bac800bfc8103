"""A Siformer as one ONNX file a layer, and the way back from those files to torch weights."""

from collections.abc import Sequence

import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from signserve.recognition.features.signs import STREAMS
from signserve_models.siformer import Siformer
from signserve_training.export.onnx_files import serialise, to_onnx

CLASSIFIER = "classifier.onnx"
DECODER = "decoder.onnx"


class _Layer(nn.Module):
    """Takes the state so far. Gives the next state, which the last layer leaves out, and then an exit's output."""

    def __init__(self, model: Siformer, index: int) -> None:
        super().__init__()
        self.model = model
        self.index = index

    def forward(self, state: Sequence[Tensor]) -> tuple[Tensor, ...]:
        model = self.model
        last = self.index == self.model.depth - 1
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
def export_layers(model: Siformer, streams: Sequence[Tensor]) -> dict[str, bytes]:
    """`streams` is any input of two or more signs."""
    model.eval()
    files = {}
    state = list(streams)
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
    return to_onnx(module, state, names[: len(state)], [*(f"next_{name}" for name in names[: outputs - 1]), "output"])


def export_classifier(centres: Tensor, scale: float) -> bytes:
    nodes = [
        helper.make_node("Cast", ["centres"], ["centres:float"], to=TensorProto.FLOAT),
        helper.make_node("Gemm", ["embedding", "centres:float"], ["logits"], alpha=scale, transB=1),
    ]
    embedding = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["n", centres.shape[1]])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["n", len(centres)])
    stored = numpy_helper.from_array(centres.half().numpy(), "centres")
    return serialise(helper.make_graph(nodes, "classifier", [embedding], [logits], [stored]))
