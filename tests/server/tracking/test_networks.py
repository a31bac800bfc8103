import os
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from signserve.errors import SignserveError
from signserve.runtime.network import Network
from signserve.tracking.networks import ORIGINALS, fetch_originals, network_files
from signserve.tracking.outputs import SIZES
from tests.servers import web_server


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for name, content in fetch_originals().items():
        (folder / Path(ORIGINALS[name].path).name).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def networks(originals, tmp_path_factory):
    return {name: Network(path) for name, path in network_files(tmp_path_factory.mktemp("cache"), originals).items()}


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
    network_files(tmp_path, originals)
    hand = next(tmp_path.rglob("hand.onnx"))
    whole = hand.read_bytes()
    hand.write_bytes(whole[:1000])
    network_files(tmp_path, originals)
    assert hand.read_bytes() == whole
    assert network_files(tmp_path, tmp_path / "nowhere").keys() == ORIGINALS.keys()


def test_a_wrong_file_is_named(tmp_path):
    (tmp_path / "hand_recrop.tflite").write_bytes(b"something else")
    with pytest.raises(SignserveError, match=r"lacks an intact .*hand_recrop\.tflite"):
        fetch_originals(tmp_path)


def test_with_no_index_the_way_round_is_given(monkeypatch):
    for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "", "PIP_CONFIG_FILE": os.devnull}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SignserveError, match=r"Could not download .* --networks") as raised:
        fetch_originals()
    # No wheel is made for Python 3.13 or for Linux on ARM, so the advice must ask for another machine's.
    command = raised.value.message.split("`")[-2]
    assert "--platform=manylinux_2_28_x86_64" in command and "--python-version=3.11" in command


def test_an_interrupted_download_says_so_and_leaves_nothing_half_made(originals, tmp_path, monkeypatch):
    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            wheel = "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"
            body = b"PK" * 500 if self.path.endswith(wheel) else f'<a href="/{wheel}">{wheel}</a>'.encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(36_000_000 if self.path.endswith(wheel) else len(body)))
            self.end_headers()
            self.wfile.write(body)

    with web_server(Index) as url:
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        for name, value in {"PIP_INDEX_URL": url, "PIP_CONFIG_FILE": os.devnull, "NO_PROXY": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(SignserveError, match=r"Could not download .* Try again"):
            network_files(tmp_path)
    assert not list(tmp_path.rglob("*.onnx")) and network_files(tmp_path, originals)["hand"].is_file()


def test_an_unwritable_cache_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SignserveError, match="--cache-dir"):
        network_files(tmp_path / "file")


def test_a_cache_that_lacks_a_network_is_completed_or_the_missing_file_is_named(originals, tmp_path):
    network_files(tmp_path, originals)["palm"].unlink()
    partial = shutil.copytree(originals, tmp_path / "partial", ignore=shutil.ignore_patterns("palm*"))
    with pytest.raises(SignserveError, match=r"lacks an intact palm_detection_lite\.tflite\. Name the wheel"):
        network_files(tmp_path, partial)
    assert network_files(tmp_path, originals).keys() == ORIGINALS.keys()
