import json
import os
import resource
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests import made_up
from tests.servers import eventually, keypoint_file, picture_message, run, serve
from tests.videos import empty_room, encode

WAVE = keypoint_file(made_up.track())


def code(answer):
    return answer.status_code, answer.json()["error"]["code"]


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {
        "json-depth": 6,
        "pixels": 50_000,
        "queued-requests": 2,
        "idle-seconds": 3,
        "examples": 1,
        "recording-seconds": 1,
    }
    flags = [f"--max-{name}={value}" for name, value in limits.items()]
    with serve(*flags, "--data-dir", tmp_path_factory.mktemp("data")) as running:
        yield running


def test_json_depth(strict):
    def with_note(depth):
        return WAVE[:-1] + b', "note": ' + b"[" * depth + b"]" * depth + b"}"

    assert strict.predict(with_note(5)).is_success and code(strict.predict(with_note(6))) == (422, "bad_json")
    deep = {"glosses": [], "note": [[[[[[]]]]]]}
    assert code(strict.http.put("/vocabularies/deep", json=deep)) == (422, "bad_json")
    with strict.stream() as stream:
        assert "nested too deeply" in stream.ask(json.dumps({"type": "keypoints", **deep}))["message"]


def test_pixels_length_and_examples(strict):
    assert code(strict.predict(encode(empty_room()))) == (413, "too_large")
    with strict.stream() as stream:
        assert stream.ask(picture_message(0, empty_room()[0]))["code"] == "too_large"
    assert code(strict.http.post("/caption", content=WAVE)) == (413, "too_long")
    strict.http.put("/vocabularies/mine", json={"glosses": []})
    first, second = (
        strict.http.post("/vocabularies/mine/examples", params={"gloss": gloss}, content=WAVE) for gloss in "xy"
    )
    assert first.is_success and code(second) == (413, "too_many_examples")


def test_the_slowest_upload_gives_way_to_a_new_one_and_a_stalled_one_ends(strict):
    with ExitStack() as stack:
        address = strict.http.base_url.host, strict.http.base_url.port
        slow, quicker = (stack.enter_context(socket.create_connection(address, 30)) for _ in range(2))
        for each, body in ((slow, b"{"), (quicker, bytes(500_000))):
            each.sendall(b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n" + body)
        eventually(lambda: strict.metric("queue_depth") == 2)
        assert strict.predict(WAVE).is_success
        assert slow.recv(100).startswith(b"HTTP/1.1 503") and quicker.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_is_explained_and_loses_nothing(tmp_path):
    with serve("--data-dir", tmp_path, "--log-level", "warning") as server:
        server.http.put("/vocabularies/mine", json={"glosses": []})
        kept = server.http.post("/vocabularies/mine/examples?gloss=kept", content=WAVE).json()["id"]
        exported = server.http.get("/vocabularies/mine/export").content
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4000, resource.RLIM_INFINITY))
        for answer in (
            server.http.post("/vocabularies/mine/examples?gloss=lost", content=WAVE),
            server.http.post("/vocabularies/copy/import", content=exported),
            server.predict(bytes(5 << 20)),
            server.http.post("/predict", files={"file": bytes(5 << 20)}),
        ):
            assert code(answer) == (507, "cannot_store") and "Free some space" in answer.json()["error"]["message"]
        assert server.predict(WAVE, vocabulary="mine").json()["gloss"] == "kept"
    assert [path.stem for path in tmp_path.glob("vocabularies/*/examples/*")] == [kept]


def test_with_a_home_that_cannot_be_written_it_runs_or_says_what_to_provide(engine, tmp_path):
    (tmp_path / "home").touch()  # which stops root too
    env = {n: v for n, v in os.environ.items() if not n.startswith(("XDG_", "SIGNSERVE_"))} | {
        "HOME": str(tmp_path / "home")
    }
    assert "Name a writable folder with --cache-dir" in run("serve", "--port", 0, env=env, timeout=60).stderr
    with serve("--cache-dir", engine.settings.cache_dir, env=env) as server:
        assert server.predict(WAVE).is_success
        assert (
            "set --data-dir" in server.http.put("/vocabularies/mine", json={"glosses": []}).json()["error"]["message"]
        )


def test_a_log_that_nobody_reads_does_not_stall_the_server():
    command = [sys.executable, "-m", "signserve", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        url = next(line.split()[1] for line in process.stderr if line.startswith("Open "))
        with httpx.Client(base_url=url, trust_env=False) as http:
            assert all(http.get("/absent").status_code == 404 for _ in range(700))
        process.terminate()
        process.wait(30)
