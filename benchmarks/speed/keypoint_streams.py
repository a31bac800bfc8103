"""A server's CPU time on live keypoint streams, in each form of message.

The streams are what the tracker finds in the WLASL100 videos, end to end. They are sent at 15 fps, all at once, and
each waits for its answers, so that every frame is used. The forms take each round in turn.
"""

import asyncio
import json
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import cast

from websockets.asyncio.client import connect

from benchmarks.figures import Table, ratio
from benchmarks.run import Run
from benchmarks.wlasl import Server, running_server
from signserve.keypoints.formats.json_frame import frame_parts, parse_message
from signserve.keypoints.formats.packed_frame import packed_if_possible
from signserve.keypoints.track import Keypoints, Track
from signserve.protocol import BatchMessage, ControlMessage, KeypointsMessage, PackedKeypointsMessage
from signserve.tracking.tracker import FPS

_STREAMS, _ROUNDS, _SIGNS_A_STREAM = 25, 3, 4
_BATCH = 4
_GOLDEN = 0.618034  # spreads the streams' starts


@dataclass(frozen=True)
class Stream:
    frames: list[Keypoints]

    def messages(self, *, packed: bool, batch: int = 1) -> list[bytes | str]:
        sizes = ({"width": frame.width, "height": frame.height, **frame_parts(frame.points)} for frame in self.frames)
        messages = (KeypointsMessage(n * 1000 / FPS, fields) for n, fields in enumerate(sizes))
        if not packed:
            return [message.encode() for message in messages]
        frames = cast(tuple[PackedKeypointsMessage, ...], tuple(map(packed_if_possible, messages)))  # all one person's
        return [BatchMessage(frames[n : n + batch]).encode() for n in range(0, len(frames), batch)]


def tracked(server: Server, path: Path) -> Track:
    document = server.http.post("/keypoints", content=path.read_bytes()).raise_for_status().json()
    return Track.of(parse_message(document | frame)[0] for frame in document["frames"])


def seconds_of(streams: list[Stream]) -> float:
    return sum(len(stream.frames) for stream in streams) / FPS


async def play(url: str, messages: list[bytes | str], delay_s: float, configure: str | None, batch: int) -> None:
    await asyncio.sleep(delay_s)
    async with connect(url, compression=None, proxy=None) as socket:
        if configure:
            await socket.send(configure)
            while (answer := json.loads(await socket.recv()))["type"] != "configured":
                assert answer["type"] != "error", answer
        start_s = perf_counter()
        for n, message in enumerate([*messages, ControlMessage("flush").encode()]):
            await asyncio.sleep(start_s + n * batch / FPS - perf_counter())
            await socket.send(message)
            while (answer := json.loads(await socket.recv()))["type"] not in ("ack", "flushed"):
                assert answer["type"] != "error", answer


async def play_all(url: str, streams: list[list[bytes | str]], configure: str | None = None, batch: int = 1) -> None:
    await asyncio.gather(*(play(url, each, n * _GOLDEN % 1, configure, batch) for n, each in enumerate(streams)))


def measure(run: Run) -> Iterator[Table]:
    forms = {"JSON": (False, 1), "Packed": (True, 1), f"Packed, in batches of {_BATCH}": (True, _BATCH)}
    cpu_ms = defaultdict[str, list[tuple[float, float]]](list)
    rng = random.Random(0)
    with running_server(run.model) as server:
        tracks = [tracked(server, path) for path, _ in run.videos()]
        for _ in range(_ROUNDS):
            drawn = (rng.sample(tracks, _SIGNS_A_STREAM) for _ in range(_STREAMS))
            streams = [Stream([frame for track in each for frame in track.frames()]) for each in drawn]
            for name, (packed, batch) in forms.items():
                messages = [stream.messages(packed=packed, batch=batch) for stream in streams]
                before_s = server.cpu_seconds()
                asyncio.run(play_all(server.stream_url, messages, batch=batch))
                cpu_ms[name].append((1000 * (server.cpu_seconds() - before_s), seconds_of(streams)))
    yield Table("messages", ["Messages", "CPU ms a second"], [[name, ratio(each)] for name, each in cpu_ms.items()])
