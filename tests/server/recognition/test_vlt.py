"""The streaming graphs against the torch layers, for each of a VLT's switches."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from signserve.bundles.manifest import VltManifest
from signserve.bundles.vlt_layer import layer_graph
from signserve.recognition.vlt import StreamingVlt, VltStream
from signserve.runtime.network import CPU
from signserve.runtime.steps import run_steps
from signserve_models.vlt.config import VltConfig
from signserve_models.vlt.local_transformer import context
from signserve_models.vlt.model import Vlt
from signserve_training.export.onnx_files import round_to_half

WIDTH, WINDOW = 8, 3.0
SWITCHES = [
    {"reach": (6, 0), "query_convolution": 0},
    {"reach": (4, 3), "relative": 2, "layers": 3},
    {"reach": (1, 0), "convolution": 0, "relative": 0, "local": False},
    {"reach": None, "convolution": 3},
]


def served_and_whole(switches, frames, exit_confidence=None):
    """A random VLT with no front: its networks, and each layer's log-probabilities for all the frames at once."""
    torch.manual_seed(0)
    config = VltConfig(input="hand", width=WIDTH, heads=2, feedforward=8, **switches)
    model = Vlt(4, WINDOW, config, values=1).eval()
    round_to_half(model)
    back, ahead = context(config, WINDOW)
    names = [f"layer{n}" for n in range(config.layers)]
    manifest = VltManifest(
        **dict.fromkeys(("name", "language", "licence", "front"), "front"),
        **{"task": "continuous", "glosses": ["a"], "fps": 10, "window": WINDOW, "back": back, "ahead": ahead},
        layers=names,
        kernel=config.convolution or 1,
        exit_confidence=exit_confidence,
        checksums=dict.fromkeys(["front", *names], ""),
        recipe={"model": vars(config)},
    )
    graphs, whole, x = {}, [], torch.from_numpy(frames)[None]
    with torch.no_grad():
        for name, layer, norm in zip(names, model.layers, model.norms, strict=True):
            weights = nn.ModuleDict({"layer": layer, "norm": norm, "classifier": model.classifier}).state_dict()
            graphs[name] = layer_graph({key: each.numpy() for key, each in weights.items()}, manifest.attention)
            x = layer(x, torch.ones(x.shape[:2], dtype=torch.bool))
            whole.append(model.classifier(norm(x))[0].log_softmax(-1).numpy())
    bundle = SimpleNamespace(
        manifest=manifest, load=lambda name, kind, provider: kind(graphs[name]) if name in graphs else lambda x: [x]
    )
    return StreamingVlt(bundle, CPU, lambda streams: np.array([recent[-1] for recent in streams]), 0), whole


@pytest.mark.parametrize("switches", SWITCHES, ids=str)
@pytest.mark.parametrize(("length", "exit_confidence"), [(1, None), (70, None), (70, 0.36)])
def test_a_stream_gives_what_the_whole_sequence_does(switches, length, exit_confidence):
    frames = np.random.default_rng(0).normal(size=(length, WIDTH)).astype(np.float32)
    vlt, whole = served_and_whole(switches, frames, exit_confidence)
    stream = VltStream(vlt, slice(None))
    answers = [answer for frame in frames for answer in run_steps(stream.push(frame))] + run_steps(stream.flush())
    assert len(answers) == length and (len({answer.exit_layer for answer in answers}) > 1) == bool(exit_confidence)
    for number, answer in enumerate(answers):
        np.testing.assert_allclose(answer.log_probs, whole[answer.exit_layer - 1][number], atol=1e-4)
