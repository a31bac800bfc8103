"""Work that nobody waits for any longer, and work that must not keep other work out."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from benchmarks.documents import track_document
from benchmarks.faults.hostile_files import looped, looped_keypoints
from tests import made_up
from tests.servers import eventually, exported_vocabulary, keypoint_file, serve

WAVE = keypoint_file(made_up.track())


@pytest.fixture(scope="module")
def long_video(clip):
    return looped(clip, 600)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def small(folder):
    with serve("--max-queued-requests", 2, "--max-clip-seconds", 900, "--data-dir", folder) as running:
        yield running


def sent(server, route, content):
    connection = socket.create_connection((server.http.base_url.host, server.http.base_url.port), 30)
    connection.sendall(
        f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content
    )
    return connection


def is_idle(server):
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(0.3)
    return sum(process.cpu_times()[:2]) - before < 0.03


@pytest.mark.parametrize("route", ["/predict", "/keypoints", "/caption", "/caption?progress=true"])
def test_work_stops_when_its_client_leaves(small, long_video, route):
    tracked = small.metric('batch_size_count{network="hand"}')
    logged = len(small.entries())
    with sent(small, route, long_video):
        eventually(lambda: small.metric('batch_size_count{network="hand"}') > tracked)
    eventually(lambda: is_idle(small))
    assert small.metric('batch_size_count{network="hand"}') - tracked < 1000  # of over 5,000
    assert [entry["status"] for entry in small.entries()[logged:]] == [499] and small.metric("queue_depth") == 0


def test_an_import_stops_when_its_client_leaves_and_leaves_nothing(small, folder):
    with sent(small, "/vocabularies/left/import", exported_vocabulary(3000)):
        eventually(lambda: list(folder.glob("vocabularies/.left.*.tmp")))
    eventually(lambda: [path.name for path in folder.glob("vocabularies/*")] == [".locks"])


def test_long_recordings_fill_only_their_own_queue(small, long_video):
    with ExitStack() as stack:
        for count in (1, 2):
            stack.enter_context(sent(small, "/caption?progress=true", long_video)).recv(1)
            assert small.metric("queue_depth") == count
        busy = small.http.post("/caption", content=WAVE)
        assert (busy.status_code, busy.json()["error"]["code"], busy.headers["retry-after"]) == (503, "busy", "2")
        assert small.predict(WAVE).is_success


def test_a_long_keypoint_file_is_captioned_with_true_progress(small):
    document = track_document(made_up.track(length=1, fps=10))
    content = looped_keypoints(document, 1800, 2, note="x") + b" " * (33 << 20)
    lines = list(map(json.loads, small.http.post("/caption?progress=true", content=content).text.splitlines()))
    shares = [line["progress"] for line in lines[:-1]]
    assert shares == pytest.approx([n / len(shares) for n in range(len(shares))], abs=0.01) and "captions" in lines[-1]


@pytest.mark.slow
def test_requests_that_a_shutdown_cuts_off_get_the_json_error(long_video):
    with serve("--max-clip-seconds", 900, "--threads", 1) as server, ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(server.http.post, r, content=long_video) for r in ("/predict", "/caption?progress=true")]
        eventually(lambda: server.metric("queue_depth") == 2)
        server.process.terminate()
        clip, recording = (answer.result() for answer in answers)
    assert (clip.status_code, clip.json()["error"]["code"]) == (503, "restarting")
    assert json.loads(recording.text.splitlines()[-1])["error"]["code"] == "restarting"
