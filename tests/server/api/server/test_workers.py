import platform
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from signserve.api.server.workers import worker_count
from signserve.bundles.bundle import PRETRAINED
from signserve.errors import SignserveError
from tests import made_up
from tests.servers import eventually, keypoint_file, planted, run, serve

PREDICTED = 'requests_total{route="/predict",status="200"}'


def workers_of(server):
    workers = []
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.NoSuchProcess):  # one that was killed may go between the listing and the question
            if "spawn_main" in " ".join(child.cmdline()):
                workers.append(child)
    return workers


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_windows_gets_one_worker(monkeypatch):
    assert [worker_count(asked, 9) for asked in (0, 1, 2)] == [3, 1, 2]
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    assert [worker_count(asked, 9) for asked in (0, 1)] == [1, 1]
    with pytest.raises(SignserveError, match="cannot be used on Windows"):
        worker_count(2, 9)


@pytest.mark.slow
def test_counters_are_the_sum_of_all_workers_and_outlive_one():
    with serve("--workers", 2) as server:
        server.http.headers["Connection"] = "close"  # so that any worker may answer
        server.http.get("/readyz")  # uses up the connection that was kept, which may be to the worker that rests
        first, second = workers_of(server)
        for resting, total in ((first, 5), (second, 10)):
            resting.suspend()
            eventually(lambda: resting.status() == psutil.STATUS_STOPPED)  # noqa: B023
            with ThreadPoolExecutor(5) as pool:
                assert all(pool.map(lambda _: server.predict(keypoint_file(made_up.track())).is_success, range(5)))
            eventually(lambda: server.metric(PREDICTED) == total)  # noqa: B023
            resting.resume()
        assert {server.metric(PREDICTED) for _ in range(20)} == {10}
        memory = re.search(r"^process_resident_memory_bytes (\S+)", server.http.get("/metrics").text, re.MULTILINE)
        assert float(memory[1]) == pytest.approx(first.memory_info().rss + second.memory_info().rss, rel=0.2)
        assert server.metric("rate_share") == 1
        first.kill()
        eventually(lambda: len(workers_of(server)) == 2 and first not in workers_of(server))
        assert {server.metric(PREDICTED) for _ in range(20)} == {10}
        assert server.metric("model_info") == 2  # the model and the speller, once each
        left = workers_of(server)
        server.process.kill()
        eventually(lambda: all(map(has_ended, left)))


def test_a_worker_that_cannot_start_gives_one_line():
    result = run("serve", "--port", 0, "--workers", 2, "--model", "absent", timeout=120)
    assert result.returncode == 1 and "absent is neither" in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.slow
def test_a_replacement_that_cannot_start_does_not_end_the_others(tmp_path):
    model = shutil.copytree(PRETRAINED / "asl", tmp_path / "asl")
    with serve("--workers", 2, "--model", model) as server:
        server.http.headers["Connection"] = "close"
        server.http.get("/readyz")
        (model / "manifest.json").rename(tmp_path / "away")
        first, second = workers_of(server)
        first.kill()
        eventually(lambda: sum("is replaced" in entry["message"] for entry in server.entries()) == 2)
        assert any("could not start" in entry["message"] for entry in server.entries())
        assert second.is_running() and server.predict(keypoint_file(made_up.track())).is_success


BLOCKING = """
import time
from signserve.api.stream.load import ServerLoad
ServerLoad.is_overloaded = lambda *_: time.sleep(1000)
"""
LOADING = """
import pathlib, time
from signserve.engine import Engine
Engine.load = lambda _: (pathlib.Path(__file__).with_name("loading").touch(), time.sleep(1000))
"""


@pytest.mark.slow
def test_a_worker_whose_event_loop_is_blocked_is_replaced(tmp_path):
    with serve("--workers", 2, "--max-hang-seconds", 5, env=planted(tmp_path, BLOCKING)) as server:
        before = workers_of(server)
        with pytest.raises(ConnectionClosed), server.stream():
            pass
        eventually(lambda: len(set(workers_of(server)) - set(before)) == 1)
        assert sum(map(has_ended, before)) == 1 and "in _admit" in server.log.read_text()
        assert server.http.get("/readyz", headers={"Connection": "close"}).is_success


@pytest.mark.slow
def test_sigterm_ends_a_server_whose_first_workers_hang_while_loading(tmp_path):
    command = [sys.executable, "-m", "signserve", "serve", "--port", "0", "--workers", "2"]
    with subprocess.Popen(command, env=planted(tmp_path, LOADING)) as process:
        try:
            eventually((tmp_path / "loading").exists)
            children = psutil.Process(process.pid).children()
            process.terminate()
            assert process.wait(20) == 0
            eventually(lambda: all(map(has_ended, children)))
        finally:
            process.kill()
