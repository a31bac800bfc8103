"""One vocabulary's slow work holds up nothing else. The work is made endless, so nothing here is timed."""

import fcntl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from websockets.sync.client import connect

from tests import made_up
from tests.servers import Stream, eventually, exported_vocabulary, keypoint_file, keypoints_message, planted, serve

WAVE = keypoint_file(made_up.track())
# Reading an example of `slow` takes a second, and leaves a mark.
SLOW = """
import pathlib, time
from signserve.vocabulary.store import VocabularyStore
example = VocabularyStore.example
def slowly(self, name, example_id):
    if name == "slow":
        with pathlib.Path(__file__).with_name("read").open("a") as file:
            print(example_id, file=file)
        time.sleep(1)
    return example(self, name, example_id)
VocabularyStore.example = slowly
"""
# Whoever comes to a vocabulary's lock leaves a mark.
MARKED = """
import pathlib
from signserve.vocabulary.store import VocabularyStore
writing = VocabularyStore._writing
def marked(self, name):
    with pathlib.Path(__file__).with_name("came").open("a") as file:
        print(name, file=file)
    return writing(self, name)
VocabularyStore._writing = marked
"""


@pytest.mark.slow
def test_a_long_load_is_shared_blocks_nobody_and_ends_at_sigterm(tmp_path):
    environment = planted(tmp_path, SLOW)
    with serve("--data-dir", tmp_path, "--threads", 2, env=environment) as server, ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor())
        importing = pool.submit(server.http.post, "/vocabularies/slow/import", content=exported_vocabulary(300))
        eventually((tmp_path / "read").exists)
        url = f"{server.url.replace('http', 'ws')}/stream?vocabulary=slow"
        waiting = [stack.enter_context(connect(url, proxy=None)) for _ in range(6)]
        eventually(lambda: server.metric("streams_active") == 6)
        server.http.post("/vocabularies/quick/import", content=exported_vocabulary(1)).raise_for_status()
        with server.stream("vocabulary=quick") as stream:
            assert stream.play(map(keypoints_message, made_up.track().frames())) == ["wave 0"]
        server.process.terminate()
        assert [Stream(each).close_code() for each in waiting] == [1012] * 6
        assert importing.result().json()["error"]["code"] == "restarting"
        server.process.wait(30)
    read = (tmp_path / "read").read_text().split()
    assert len(read) == len(set(read)) < 300


def test_teachers_who_wait_for_one_vocabularys_lock_hold_no_inference_thread(tmp_path):
    def teach(name):
        return server.http.post(f"/vocabularies/{name}/examples?gloss=x", content=WAVE).status_code

    environment = planted(tmp_path, MARKED)
    with serve("--data-dir", tmp_path, "--threads", 1, env=environment) as server, ThreadPoolExecutor(4) as pool:
        for name in ("locked", "free"):
            server.http.put(f"/vocabularies/{name}", json={"glosses": []}).raise_for_status()
        with (tmp_path / "vocabularies/.locks/locked").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (tmp_path / "came").write_text("")
            teachers = [pool.submit(teach, "locked") for _ in range(4)]
            eventually(lambda: (tmp_path / "came").read_text().split() == ["locked"] * 4)
            assert server.predict(WAVE).is_success and teach("free") == 201
            assert server.http.post("/vocabularies/new/import", content=exported_vocabulary(1)).is_success
            assert not any(teacher.done() for teacher in teachers)
        assert [teacher.result() for teacher in teachers] == [201] * 4
