"""Every rule for opening what an earlier release stored. All other code sees only today's formats.

Each works on what was read, and changes no file. `tests/stored` has a sample of each version.
"""

import hashlib
import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from signserve.bundles.manifest import BaseManifest, VltManifest
from signserve.bundles.vlt_layer import layer_graph
from signserve.runtime.graphs import weights_of

_SPELLER_WINDOW_SECONDS = 0.8
_FIRST_WEIGHTS = "asl-v1"  # shipped as `asl` at first, and then beside it under this name
_UNNOTED_REPORT = b'<!doctype html><html lang="en"><meta charset="utf-8"><title>Training report</title>'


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
    return layer_graph(weights_of(onnx.load_from_string(content).graph), manifest.attention)


def upgraded_progress(stored: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's metadata, with today's fields.

    Before version 3 it had no `base`, which `is_base` may find again, and its splits were drawn by another rule.
    Version 1 has no digest of its base or of its clips' content.
    """
    progress = {**stored, "format_version": 3}
    training = stored["recipe"]["training"]
    if stored["format_version"] == 1 and training["start_from"] == "asl":
        progress["recipe"] = {**stored["recipe"], "training": {**training, "start_from": _FIRST_WEIGHTS}}
    if stored["format_version"] < 3:
        progress["pooled_splits"] = True
    return progress


def names_start(asked: object, started_from: str | None) -> bool:
    """Whether a command's `start_from` is that of a stored run. One from the first weights was begun with `asl`."""
    return asked == started_from or (asked, started_from) == ("asl", _FIRST_WEIGHTS)


def is_base(manifest: BaseManifest, weights: Mapping[str, Any], digest: str | None, trained: Mapping[str, Any]) -> bool:
    """Whether the bundle with these `weights` is the one that a checkpoint with no `base` started from.

    With no `digest` to go by, the readouts tell: they are fitted for a bundle, and training leaves them as they were.
    """
    if digest:
        return digest == hashlib.sha256(json.dumps(manifest.weight_checksums, sort_keys=True).encode()).hexdigest()
    return all(np.array_equal(trained[name], weights.get(name, ())) for name in trained if name.startswith("readouts."))


def pooled_splits_knew_signers(signers: Sequence[str | None], recordings: Sequence[Hashable] | None) -> bool:
    """A run with `pooled_splits` split all its data sets as one, and by signer only if this holds of its clips.

    It must go on with those splits, or it would be validated on clips that it has been trained on.
    """
    return all(signers) and (not recordings or len(set(zip(recordings, signers, strict=True))) == len(set(recordings)))


def is_unnoted_report(content: bytes) -> bool:
    """Whether this is a run's report from before commands kept notes of what they wrote. Later ones begin otherwise."""
    return content.startswith(_UNNOTED_REPORT) and content.endswith(b"</html>\n")
