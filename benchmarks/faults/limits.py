"""Sends the costliest requests that are inside the limits, each to a new server with 2 GB of address space.

Beside each runs a camera's stream. Exits with 1 on any 500, on 400 MB more memory, on a p95 over twice the stream's
usual one, or if abandoned work goes on for 2 s. Linux only.
"""

import json
import re
import socket
import sys
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from websockets.sync.client import connect

from benchmarks.faults import hostile_files
from benchmarks.faults.mutations import CAP_BYTES
from benchmarks.faults.streams import hear
from benchmarks.wlasl import Server, arguments, running_server, videos
from signserve.bench.footage import Footage, load_footage

MAX_ADDED_MB = 400
MAX_SLOWING = 2
MAX_STOPPING_S = 2
_ROUND_S = 8  # the stream is measured for at least this long, over the same footage as its usual figure
_CROWD = 64

Statuses = list[int]


class Inputs:
    def __init__(self, clip: Path, server: Server) -> None:
        self.path = clip
        self.clip = clip.read_bytes()
        self.document = server.http.post("/keypoints", content=self.clip).json()
        self.example = json.dumps({**self.document, "gloss": "x"}).encode()

    @cached_property
    def two_minutes(self) -> bytes:
        return hostile_files.looped(self.path, 115)

    def keypoints_of_size(self, size: int, seconds: float) -> bytes:
        frame_bytes = len(hostile_files.looped_keypoints(self.document, 100, 10)) / 1000
        return hostile_files.looped_keypoints(self.document, seconds, size / frame_bytes / seconds)


def posts(route: str, content: bytes, at_once: int = 1) -> Callable[[Server], Statuses]:
    def send(server: Server) -> Statuses:
        with ThreadPoolExecutor(at_once) as pool:
            answers = pool.map(lambda _: server.http.post(route, content=content, timeout=900), range(at_once))
            return [answer.status_code for answer in answers]

    return send


def begun(server: Server, route: str, length: int, content: bytes) -> socket.socket:
    connection = socket.create_connection((server.http.base_url.host, server.http.base_url.port))
    connection.sendall(f"POST {route} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n".encode() + content)
    return connection


def beside(route: str, length: int, content: bytes, clip: bytes) -> Callable[[Server], Statuses]:
    """The statuses of clips that are sent while a crowd of others are open. The crowd then leaves."""

    def send(server: Server) -> Statuses:
        statuses = []
        with ExitStack() as stack:
            crowd = [stack.enter_context(begun(server, route, length, content)) for _ in range(_CROWD)]
            for _ in range(3):
                time.sleep(2)
                for connection in crowd * (len(content) < length):
                    with suppress(OSError):
                        connection.sendall(b" ")
                statuses.append(server.http.post("/predict", content=clip).raise_for_status().status_code)
        return statuses

    return send


def leaves(route: str, content: bytes) -> Callable[[Server], Statuses]:
    def send(server: Server) -> Statuses:
        with begun(server, route, len(content), content):
            time.sleep(2)
        return []

    return send


def round_trip(example: bytes) -> Callable[[Server], Statuses]:
    def send(server: Server) -> Statuses:
        server.http.put("/vocabularies/a", json={"glosses": []})
        taught = server.http.post("/vocabularies/a/examples?gloss=x", content=example).raise_for_status()
        exported = server.http.get("/vocabularies/a/export").raise_for_status()
        imported = server.http.post("/vocabularies/b/import", content=exported.content).raise_for_status()
        return [each.status_code for each in (taught, exported, imported)]

    return send


def cases(inputs: Inputs) -> dict[str, Callable[[], Callable[[Server], Statuses]]]:
    files = hostile_files
    imports = "/vocabularies/new/import"
    return {
        "tracks": lambda: posts("/predict", files.many_tracks()),
        "crowded-frames": lambda: posts("/predict", files.crowded_frames()),
        "bzip2": lambda: posts(imports, files.padded_vocabulary(inputs.example, 1, 900 << 20, zipfile.ZIP_BZIP2)),
        "padded": lambda: posts(imports, files.padded_vocabulary(inputs.example, 32, 15 << 20)),
        "leaves": lambda: leaves("/predict", inputs.two_minutes),
        "too-long": lambda: posts("/predict", files.looped(inputs.path, 121)),
        "slow-uploads": lambda: beside("/predict", 1000, b"{", inputs.clip),
        "recordings": lambda: beside("/caption", len(inputs.two_minutes), inputs.two_minutes, inputs.clip),
        "large-keypoints": lambda: posts("/predict", inputs.keypoints_of_size(32 << 20, 119), 4),
        "long-keypoints": lambda: posts("/caption", files.looped_keypoints(inputs.document, 1800, 15)),
        "large-example": lambda: round_trip(inputs.keypoints_of_size(19_000_000, 119)),
    }


@contextmanager
def camera(server: Server, footage: Footage) -> Iterator[list[float]]:
    """The list gets each frame's latency in milliseconds."""
    latencies: list[float] = []
    done = threading.Event()

    def play() -> None:
        with connect(server.stream_url, proxy=None) as stream:
            start_s = time.perf_counter()
            for t_ms in count(0, 1000 / 15):
                if done.is_set() and t_ms > 1000 * _ROUND_S:
                    return
                time.sleep(max(start_s + t_ms / 1000 - time.perf_counter(), 0))
                stream.send(footage.message(t_ms, t_ms))
                hear(stream, "ack")
                latencies.append(1000 * (time.perf_counter() - start_s) - t_ms)

    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(play)
        try:
            yield latencies
        finally:
            done.set()
            playing.result()


def peak_mb(server: Server) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]) / 1000


def seconds_until_idle(server: Server) -> float:
    """Until it uses under half a core, of which the camera takes a part."""
    start_s = time.perf_counter()
    while True:
        began_s, before_s = time.perf_counter(), server.cpu_seconds()
        time.sleep(0.4)
        if server.cpu_seconds() - before_s < 0.2:
            return began_s - start_s


def measure(server: Server, footage: Footage, send: Callable[[Server], Statuses]) -> tuple[bool, str]:
    server.process.rlimit(psutil.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    with camera(server, footage) as usual:
        pass
    before_mb = server.memory_mb()
    with camera(server, footage) as loaded:
        start_s = time.perf_counter()
        statuses = send(server)
        took_s = time.perf_counter() - start_s
        stopping_s = seconds_until_idle(server)
    added_mb = peak_mb(server) - before_mb
    usual_ms, loaded_ms = np.percentile(usual, 95), np.percentile(loaded, 95)
    held = 500 not in statuses and added_mb < MAX_ADDED_MB and stopping_s < MAX_STOPPING_S
    figures = f"{dict(Counter(statuses))} in {took_s:.1f} s, {added_mb:+.0f} MB, idle after {stopping_s:.1f} s"
    return bool(
        held and loaded_ms <= MAX_SLOWING * usual_ms
    ), f"{figures}, p95 {loaded_ms:.0f} against {usual_ms:.0f} ms"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="*", help="the names of some cases")
    options = parser.parse_args()
    paths = [path for path, _ in videos(options.data, options.split)]
    footage = load_footage(paths[:4], None)
    with running_server(options.model) as server:
        inputs = Inputs(paths[0], server)
    outcomes = []
    for name, prepare in cases(inputs).items():
        if not options.only or name in options.only:
            send = prepare()
            with running_server(options.model) as server:
                held, figures = measure(server, footage, send)
            print(f"{name}: {'ok' if held else 'FAILS'}: {figures}", flush=True)
            outcomes.append(held)
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
