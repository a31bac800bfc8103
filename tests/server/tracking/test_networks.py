import os
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from signserve.errors import SignserveError
from signserve.runtime.network import CPU
from signserve.tracking.networks import ORIGINALS, fetch_originals, load_networks
from signserve.tracking.outputs import SIZES


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for name, content in fetch_originals().items():
        (folder / Path(ORIGINALS[name].path).name).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def networks(originals, tmp_path_factory):
    return load_networks(tmp_path_factory.mktemp("cache"), CPU, originals)


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_converted_network_agrees_with_tensorflow_lite(name, originals, networks):
    original = ORIGINALS[name]
    crops = np.random.default_rng(0).integers(256, size=(2, SIZES[name] // 16, SIZES[name] // 16, 3), dtype=np.uint8)
    crops = crops.repeat(16, 1).repeat(16, 2)
    oracle = Interpreter(model_path=str(originals / Path(original.path).name))
    oracle.allocate_tensors()
    outputs = networks[name](crops)
    for number, crop in enumerate(crops):
        pixels = crop[None] / np.float32(255) * (1 - original.lowest) + original.lowest
        oracle.set_tensor(oracle.get_input_details()[0]["index"], pixels)
        oracle.invoke()
        for output, position in zip(outputs, original.outputs, strict=True):
            expected = oracle.get_tensor(oracle.get_output_details()[position]["index"])[0]
            np.testing.assert_allclose(output[number], expected, atol=2e-4 * max(np.abs(expected).max(), 1))


def test_a_damaged_cache_is_made_again_and_a_whole_one_needs_no_source(originals, tmp_path):
    load_networks(tmp_path, CPU, originals)
    hand = next(tmp_path.rglob("hand.onnx"))
    whole = hand.read_bytes()
    hand.write_bytes(whole[:1000])
    load_networks(tmp_path, CPU, originals)
    assert hand.read_bytes() == whole
    assert load_networks(tmp_path, CPU, tmp_path / "nowhere").keys() == ORIGINALS.keys()


def test_a_wrong_file_is_named(tmp_path):
    (tmp_path / "hand_recrop.tflite").write_bytes(b"something else")
    with pytest.raises(SignserveError, match=r"lacks an intact .*hand_recrop\.tflite"):
        fetch_originals(tmp_path)


def test_with_no_index_the_way_round_is_given(monkeypatch):
    for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "", "PIP_CONFIG_FILE": os.devnull}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SignserveError, match=r"Could not download .* --networks"):
        fetch_originals()


def test_an_unwritable_cache_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SignserveError, match="--cache-dir"):
        load_networks(tmp_path / "file", CPU)
