import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from websockets.sync.server import serve as websocket_server

from signserve import client as module
from signserve.client import Client, SignserveError
from signserve.keypoints.formats.json_frame import frame_parts
from tests import made_up
from tests.servers import free_port, keypoint_file, serve

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def client(server):
    with Client(server.url) as made:
        yield made


@pytest.mark.parametrize("name", ["predict.py", "live.py"])
def test_the_examples(server, clip, name):
    assert subprocess.check_output([sys.executable, EXAMPLES / name, clip, server.url], text=True) == "family\n"


@pytest.mark.parametrize("name", ["predict.py", "live.py"])
def test_the_examples_show_their_errors(clip, name):
    command = [sys.executable, EXAMPLES / name, clip, f"http://127.0.0.1:{free_port()}"]
    assert subprocess.run(command, capture_output=True, text=True).stderr.startswith("offline: ")


def test_a_file_is_a_path_its_bytes_or_open(client, clip):
    with clip.open("rb") as file:
        assert {
            client.predict(each, vocabulary="wlasl100").gloss for each in (clip, str(clip), clip.read_bytes(), file)
        } == {"family"}
    assert [each.gloss for each in client.caption(clip, vocabulary="wlasl100", model=None).captions] == ["family"]


def test_teaching_and_tokens_with_a_key(tmp_path):
    frames = [(f.t_ms, {"width": 600, "height": 600, **frame_parts(f.points)}) for f in made_up.track().frames()]
    with serve("--api-key", "sesame", "--data-dir", tmp_path) as server, Client(server.url, "sesame") as owner:
        assert owner.set_vocabulary("mine", ["book"]).glosses == ["book"]
        assert owner.teach("mine", "größe & co", keypoint_file(made_up.track())).gloss == "größe & co"
        with Client(server.url, owner.token().token) as guest, Client(server.url) as stranger:
            assert [each.gloss for each in guest.stream(frames, vocabulary="mine")] == ["größe & co"]
            assert code_of(lambda: guest.set_vocabulary("mine")) == "needs_key"
            assert code_of(lambda: list(stranger.stream(frames))) == "unauthorized"


def code_of(attempt):
    with pytest.raises(SignserveError) as caught:
        attempt()
    return caught.value.code


def test_every_failure_is_the_one_exception(client):
    assert code_of(lambda: client.predict(b"<html>")) == "unsupported_media"
    assert code_of(lambda: list(client.stream([], vocabulary="absent"))) == "unknown_vocabulary"
    for picture in (b"junk", np.zeros((4, 4))):
        assert code_of(lambda: list(client.stream([(0, picture)]))) == "bad_frame"  # noqa: B023
    with Client(f"http://127.0.0.1:{free_port()}") as nobody:
        assert code_of(lambda: nobody.predict(b"x")) == code_of(lambda: list(nobody.stream([]))) == "offline"


def test_name_and_tls_failures_are_offline_for_streams_too(server, monkeypatch):
    def unresolved(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    with Client(server.url.replace("http", "https")) as plain:
        assert code_of(lambda: plain.predict(b"x")) == code_of(lambda: list(plain.stream([]))) == "offline"
    monkeypatch.setattr(socket, "getaddrinfo", unresolved)
    with Client("http://localhost:8000") as lost:
        assert code_of(lambda: lost.predict(b"x")) == code_of(lambda: list(lost.stream([]))) == "offline"


def test_a_server_that_is_reached_and_says_nothing_is_a_timeout():
    with socket.create_server(("127.0.0.1", 0)) as deaf, websocket_server(list, "127.0.0.1", 0) as mute:
        threading.Thread(target=mute.serve_forever, daemon=True).start()
        with Client(f"http://127.0.0.1:{deaf.getsockname()[1]}", timeout_s=0.2) as first:
            assert code_of(lambda: first.predict(b"x")) == code_of(lambda: list(first.stream([]))) == "timeout"
        with Client(f"http://127.0.0.1:{mute.socket.getsockname()[1]}", timeout_s=0.2) as second:
            assert code_of(lambda: list(second.stream([]))) == "timeout"


def test_a_fault_in_the_callers_own_frames_is_left_as_it_is(client):
    with pytest.raises(FileNotFoundError):
        list(client.stream((0, Path(name).read_bytes()) for name in ["absent.jpg"]))


def test_the_public_names_stay_and_need_no_runtime():
    released = "CaptionMessage Client Guess Prediction SignserveError TaughtExample Token Transcript Vocabulary camera"
    assert set(released.split()) <= set(module.__all__)
    check = "import sys, signserve.client; sys.exit(bool({'onnxruntime', 'fastapi', 'av'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
