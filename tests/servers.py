"""Real signserve processes, and a client for their streams."""

import io
import json
import math
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

import httpx
import psutil
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from benchmarks.documents import track_document
from signserve.inputs.file import InputFile
from signserve.inputs.preparation import FramePreparer
from signserve.keypoints.formats.json_frame import frame_parts
from signserve.keypoints.track import Track
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import InputOptions
from signserve.settings import Settings
from tests import made_up
from tests.videos import frames_of, jpeg


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    http: httpx.Client
    log: Path

    def entries(self):
        return [json.loads(line) for line in self.log.read_text().splitlines() if line.startswith("{")]

    def memory_mb(self):
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    @contextmanager
    def stream(self, query="vocabulary=wlasl100", **options):
        with connect(
            f"{self.url.replace('http', 'ws')}/stream?{query}", proxy=None, **{"max_queue": None, **options}
        ) as connection:
            yield Stream(connection)

    def metric(self, series):
        found = re.findall(
            rf"^signserve_{re.escape(series)}(?:{{.*}})? (\S+)", self.http.get("/metrics").text, re.MULTILINE
        )
        return sum(map(float, found))

    def predict(self, content, **query):
        content = content if isinstance(content, bytes) else content.read_bytes()
        return self.http.post("/predict", params={"vocabulary": "wlasl100", **query}, content=content)


class Stream:
    def __init__(self, socket):
        self.socket, self.messages = socket, []
        self.first = self.receive()

    def receive(self):
        self.messages.append(json.loads(self.socket.recv(30)))
        return self.messages[-1]

    def until(self, *kinds):
        while (message := self.receive())["type"] not in kinds:
            pass
        return message

    def ask(self, message):
        """Sends one frame, and gives its ack or its error."""
        self.socket.send(message)
        return self.until("ack", "error")

    def play(self, messages):
        for message in messages:
            assert self.ask(message)["type"] == "ack"
        self.socket.send('{"type": "flush"}')
        self.until("flushed")
        return [message["gloss"] for message in self.of("final")]

    def close_code(self):
        try:
            self.until("nothing")
        except ConnectionClosed as closed:
            return closed.rcvd.code

    def of(self, kind):
        return [message for message in self.messages if message["type"] == kind]


def picture_message(t_ms, picture):
    return struct.pack("<Bd", 1, t_ms) + (picture if isinstance(picture, bytes) else jpeg(picture))


def camera(path, start_ms=0):
    return [picture_message(start_ms + frame.t_ms, frame.pixels) for frame in frames_of(path, 15)]


def keypoints_message(frame):
    size = {"width": frame.width, "height": frame.height}
    return json.dumps({"type": "keypoints", "t_ms": frame.t_ms, **size, **frame_parts(frame.points)})


def keypoint_file(track):
    return json.dumps(track_document(track)).encode()


def read_keypoint_file(content, **options):
    """Of bytes, or of a document, which is written as JSON."""
    file = io.BytesIO(content if isinstance(content, bytes) else json.dumps(content).encode())
    frames = InputFile(file, InputOptions(**options), Settings()).frames(15, math.inf, Stopwatch())
    prepare = FramePreparer(InputOptions(**options))
    return Track.of(run_steps(prepare(frame, Stopwatch())) for frame in frames if frame)


def exported_vocabulary(examples, kind="wave"):
    document = track_document(made_up.track(kind, fps=10))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("vocabulary.json", json.dumps({"format_version": 1, "glosses": []}))
        for n in range(examples):
            archive.writestr(f"examples/{n:024x}.json", json.dumps({**document, "gloss": f"{kind} {n % 10}"}))
    return content.getvalue()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


@contextmanager
def serve(*flags, python=sys.executable, port=0, verify=True, **options):
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder) / "log").open("a") as file:
        command = [python, "-m", "signserve", "serve", "--port", port, *flags]
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
        try:
            eventually(lambda: "Open " in log.read_text() or process.poll() is not None, 300)
            assert process.poll() is None, log.read_text()
            url = re.search(r"Open (\S+)", log.read_text())[1]
            with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=verify) as http:
                http.get("/readyz").raise_for_status()
                yield Server(process, url, http, log)
        finally:
            process.terminate()
            process.wait(30)
        assert "Traceback" not in log.read_text(), log.read_text()


def planted(folder, code):
    """An environment in which Python runs `code` first."""
    (folder / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


def run(*arguments, python=sys.executable, **options):
    return subprocess.run(
        list(map(str, [python, "-m", "signserve", *arguments])), capture_output=True, text=True, **options
    )


@contextmanager
def web_server(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{httpd.server_port}"
        finally:
            httpd.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


# Runs a command in a network of its own, which has loopback and no route out.
ALONE = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def can_be_alone():
    return bool(shutil.which("unshare")) and subprocess.run([*ALONE, "true"], capture_output=True).returncode == 0


def certificate(folder):
    """The paths of a new one for 127.0.0.1, and of its key."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    return cert, key
