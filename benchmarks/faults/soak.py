"""Mixed load with cut connections. Reports the server's memory, and what a well-behaved stream beside it gets.

Exits with 1 if memory grows by 5% after the warm-up, or that stream's captions ever differ from an idle server's.
"""

import json
import random
import socket as sockets
import statistics
import struct
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle, islice

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from benchmarks.faults.mutations import mutated
from benchmarks.faults.streams import camera_messages, captions, hear
from benchmarks.wlasl import Server, arguments, running_server, videos
from signserve.media.image import write_jpeg
from signserve.protocol import PictureMessage

WARM_UP = 0.25  # of the time
Pictures = list[bytes]


def cut(connection: sockets.socket, last_bytes: bytes) -> None:
    with suppress(OSError):
        connection.sendall(last_bytes)
        connection.setsockopt(sockets.SOL_SOCKET, sockets.SO_LINGER, struct.pack("ii", 1, 0))
        connection.shutdown(sockets.SHUT_RDWR)


def unruly_stream(server: Server, pictures: Pictures, rng: random.Random) -> None:
    """Pictures or keypoints, at a camera's pace or in a flood; half of them end in mid-frame."""
    start = rng.randrange(len(pictures))
    gap_s = rng.choice([0, 1 / 15])
    keypoints = rng.random() < 0.3
    with (
        suppress(ConnectionClosed),
        connect(f"{server.stream_url}&keypoints=true", proxy=None, max_queue=None) as socket,
    ):
        if hear(socket, "ready", "error")[-1]["type"] == "error":
            return
        for n, picture in enumerate(islice(cycle(pictures), start, start + rng.randrange(40))):
            socket.send(PictureMessage(n * 67, mutated(picture, rng) if rng.random() < 0.05 else picture).encode())
            if keypoints and (parts := hear(socket, "ack", "error")[-1].get("keypoints")):
                socket.send(
                    json.dumps({"type": "keypoints", "t_ms": n * 67 + 34, "width": 640, "height": 480, **parts})
                )
            time.sleep(gap_s)
        if rng.random() < 0.5:
            cut(socket.socket, b"\x82\xfe\xea\x60" + bytes(30_000))


def unruly_request(server: Server, clips: list[bytes], rng: random.Random) -> None:
    clip = rng.choice(clips)
    kind = rng.randrange(6)
    if kind < 2:
        with sockets.create_connection((server.http.base_url.host, server.http.base_url.port)) as connection:
            head = f"POST /caption HTTP/1.1\r\nHost: x\r\nContent-Length: {len(clip)}\r\n\r\n".encode()
            cut(connection, head + (clip if kind else clip[: len(clip) // 2]))
    elif kind == 2:
        name = f"/vocabularies/v{rng.randrange(10**9)}"
        server.http.put(name, json={"glosses": ["book"]})
        server.http.post(f"{name}/examples?gloss=x", content=clip)
        server.http.delete(name)
    else:
        answer = server.http.post(
            rng.choice(["/predict", "/caption"]), files={"file": mutated(clip, rng) if kind == 3 else clip}
        )
        assert answer.status_code < 500, answer.text
    time.sleep(0.1)


def in_real_time(pictures: Pictures, start_ms: float) -> Iterator[bytes]:
    start_s = time.monotonic()
    for n, picture in enumerate(pictures):
        time.sleep(max(start_s + n / 15 - time.monotonic(), 0))
        yield PictureMessage(start_ms + n * 1000 / 15, picture).encode()


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    paths = [path for path, _ in videos(options.data, options.split)]
    seconds = 60 * options.minutes
    pictures = [
        each[len(PictureMessage(0, b"").encode()) :] for each in camera_messages(paths[::22]) if isinstance(each, bytes)
    ]
    done = Counter[str]()
    with running_server(options.model) as server, ThreadPoolExecutor(8) as pool:
        # The pictures of an empty room at the end let the tracker go, so that every round starts alike.
        round_ = [*pictures, *[write_jpeg(np.zeros((48, 64, 3), np.uint8))] * 8]
        with connect(server.stream_url, proxy=None) as socket:
            expected = captions(socket, in_real_time(round_, 0))
        end_s = time.monotonic() + seconds

        def repeat(name: str, action: Callable[[random.Random], object], seed: int) -> None:
            rng = random.Random(seed)
            while time.monotonic() < end_s:
                action(rng)
                done[name] += 1

        def well_behaved() -> None:
            with connect(server.stream_url, proxy=None) as socket:
                while time.monotonic() < end_s:
                    got = captions(socket, in_real_time(round_, 60_000 * done["rounds"]))
                    done.update(rounds=1, captions=len(got), differing_rounds=got != expected)

        work = [pool.submit(well_behaved)]
        work += [pool.submit(repeat, "streams", partial(unruly_stream, server, pictures), seed) for seed in range(2)]
        work += [pool.submit(repeat, "requests", partial(unruly_request, server, [p.read_bytes() for p in paths]), 2)]
        memory = []
        while time.monotonic() < end_s:
            memory.append(server.memory_mb())
            time.sleep(1)
        for each in work:
            each.result()
        time.sleep(2)
        left = server.metric("signserve_streams_active") + server.metric("signserve_queue_depth")
    warm = round(WARM_UP * len(memory))
    window = max(len(memory) // 20, 1)
    before, after = statistics.median(memory[warm - window : warm]), statistics.median(memory[-window:])
    print(f"{dict(done)}; {len(expected)} captions a round when idle; {left:.0f} streams or frames left over")
    growth = f"{after / before - 1:+.1%}"
    print(f"{before:.0f} MB after the warm-up, {after:.0f} at the end ({growth}), {max(memory):.0f} at most")
    sys.exit(after > 1.05 * before or bool(done["differing_rounds"] or left) or not expected)


if __name__ == "__main__":
    main()
