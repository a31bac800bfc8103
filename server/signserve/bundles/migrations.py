"""Every rule for opening what an earlier release stored. All other code sees only today's formats.

Each works on what was read, and changes no file. `tests/stored` has a sample of each version.
"""

from typing import Any

import onnx

from signserve.bundles.manifest import BaseManifest, VltManifest
from signserve.bundles.vlt_layer import layer_graph

_SPELLER_WINDOW_SECONDS = 0.8


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """With today's fields. Its `format_version` stays, since that says what its networks need."""
    document = {"format_version": 1, **stored}
    if document.get("task", "isolated") == "isolated":
        if document["format_version"] == 1:  # each gloss was a sign
            document["signs"] = [[number] for number in range(len(document["glosses"]))]
    elif document["format_version"] < 3:
        model = document["recipe"]["model"]
        document["kernel"] = model["convolution"] or 1
        if document["task"] == "spelling":
            document["window"] = _SPELLER_WINDOW_SECONDS * document["fps"]
        else:
            document["exit_confidence"] = document.pop("exit_blank", None)
    return document


def upgraded_network(manifest: BaseManifest, name: str, content: bytes) -> bytes:
    """Before version 3, a VLT's layer cached nothing. Its file is read for the weights alone."""
    if not (isinstance(manifest, VltManifest) and manifest.format_version < 3 and name in manifest.layers):
        return content
    stored = onnx.load_from_string(content).graph.initializer
    weights = {each.name: onnx.numpy_helper.to_array(each) for each in stored}
    return layer_graph(weights, manifest.attention)
