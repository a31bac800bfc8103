"""A Siformer as one ONNX file a layer, and one for its classifier."""

from collections.abc import Sequence
from functools import partial

import torch
from onnx import TensorProto
from torch import Tensor

from signserve.bundles.vlt_layer import OPSET
from signserve.recognition.features.signs import STREAMS
from signserve.runtime.graphs import GraphBuilder, declared
from signserve_models.siformer.model import Siformer
from signserve_training.export.onnx_files import to_onnx

CLASSIFIER = "classifier.onnx"
DECODER = "decoder.onnx"


def _layer(index: int, model: Siformer, state: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Takes the state so far. Gives the next state, which the last layer leaves out, and then an exit's output."""
    last = index == model.depth - 1
    streams = model.layer(index, state[: len(STREAMS)])
    memory = model.memory(streams)
    if model.config.classifier == "linear":
        return (model.decode(memory),) if last else (*streams, model.exits[index](memory))
    votes = [*state[len(STREAMS) :], model.exits[index](memory), *([model.decode(memory)] if last else [])]
    so_far = torch.cat(votes, -1)
    embedding = model.readouts[index](so_far)
    return (embedding,) if last else (*streams, so_far, embedding)


@torch.no_grad()
def export_layers(model: Siformer, streams: Sequence[Tensor]) -> dict[str, bytes]:
    """`streams` is any input of two or more signs."""
    model.eval()
    files = {}
    state = list(streams)
    names = [*STREAMS, "votes"]
    for index in range(model.depth):
        *following, _ = _layer(index, model, state)
        outputs = [*(f"next_{name}" for name in names[: len(following)]), "output"]
        files[f"layer{index + 1}.onnx"] = to_onnx(model, partial(_layer, index), state, names[: len(state)], outputs)
        state = following or state
    if model.config.classifier == "linear" and model.depth > 1:
        files[DECODER] = to_onnx(model, lambda m, x: (m.decode(m.memory(x)),), state, list(STREAMS), ["output"])
    return files


def export_classifier(centres: Tensor, scale: float) -> bytes:
    node = GraphBuilder()
    widened = node("Cast", node.constant(centres.half().numpy(), "centres"), to=TensorProto.FLOAT)
    node("Gemm", "embedding", widened, alpha=scale, transB=1, out="logits")
    embedding, logits = declared("embedding", ["n", centres.shape[1]]), declared("logits", ["n", len(centres)])
    return bytes(node.model([embedding], [logits], OPSET).SerializeToString())
