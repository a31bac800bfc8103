"""A server's CPU time and word error rate on live keypoint streams, against another commit's.

The streams are what this commit's tracker finds in the WLASL100 videos: end to end, and stitched five at a time with
no pauses. They are sent at 15 fps, all at once, and each waits for its answers, so that every frame is used. The
servers take each round in turn.
"""

import asyncio
import json
import random
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import cast

import numpy as np
from websockets.asyncio.client import connect

from benchmarks.wlasl import Server, arguments, running_server, videos
from signserve.keypoints.formats.json_frame import frame_parts, parse_message
from signserve.keypoints.formats.packed_frame import packed_if_possible
from signserve.keypoints.sign import find_sign
from signserve.keypoints.track import Keypoints, Track
from signserve.practice.animation import as_track
from signserve.protocol import BatchMessage, ControlMessage, KeypointsMessage, PackedKeypointsMessage
from signserve.tracking.tracker import FPS
from signserve_training.data.stitching import stitch
from signserve_training.error_rates import errors

_SIGNS_A_STREAM = 10
_SIGNS_A_SENTENCE = 5
_BATCH = 4
_PEER = "the other commit, packed"
_GOLDEN = 0.618034  # spreads the streams' starts


@dataclass(frozen=True)
class Stream:
    glosses: list[str]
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


def make_streams(clips: list[tuple[Track, str]], count: int, *, pauses: bool) -> list[Stream]:
    rng = np.random.default_rng(0)
    order = [clip for seed in range(count) for clip in random.Random(seed).sample(clips, len(clips))]
    streams = []
    for start in range(0, count * _SIGNS_A_STREAM, _SIGNS_A_STREAM):
        tracks, glosses = zip(*order[start : start + _SIGNS_A_STREAM], strict=True)
        if not pauses:
            signs = list(map(find_sign, tracks))
            sentences = (signs[n : n + _SIGNS_A_SENTENCE] for n in range(0, len(signs), _SIGNS_A_SENTENCE))
            tracks = tuple(as_track(stitch(each, FPS, rng, pauses=0).skeletons, FPS) for each in sentences)
        streams.append(Stream(list(glosses), [frame for track in tracks for frame in track.frames()]))
    return streams


async def play(url: str, messages: list[bytes | str], delay_s: float, configure: str | None, batch: int) -> list[str]:
    """The final glosses, or the matches' texts."""
    heard = []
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
                heard += [answer["gloss"]] if answer["type"] == "final" else []
                heard += [answer["match"]["text"]] if answer.get("match") else []
    return heard


async def play_all(
    url: str, streams: list[list[bytes | str]], configure: str | None = None, batch: int = 1
) -> list[list[str]]:
    return await asyncio.gather(*(play(url, each, n * _GOLDEN % 1, configure, batch) for n, each in enumerate(streams)))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--against", type=Path, required=True, help="a checkout of the other commit")
    parser.add_argument("--streams", type=int, default=11, help="at once")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with ExitStack() as stack:
        ours = stack.enter_context(running_server(options.model))
        theirs = stack.enter_context(running_server("asl", checkout=options.against))
        contenders = {
            "the other commit, JSON": (theirs, False, 1),
            _PEER: (theirs, True, 1),
            "JSON": (ours, False, 1),
            "packed": (ours, True, 1),
            f"packed, {_BATCH} a message": (ours, True, _BATCH),
        }
        clips = [(tracked(ours, path), gloss) for path, gloss in videos(options.data, options.split)]
        for kind, pauses in (("with pauses", True), ("without pauses", False)):
            streams = make_streams(clips, options.streams * options.rounds, pauses=pauses)
            cpu_s = defaultdict[str, float](float)
            wrong = Counter[str]()
            for playing in (streams[n :: options.rounds] for n in range(options.rounds)):
                for name, (server, packed, batch) in contenders.items():
                    messages = [stream.messages(packed=packed, batch=batch) for stream in playing]
                    before_s = server.cpu_seconds()
                    heard = asyncio.run(play_all(server.stream_url, messages, batch=batch))
                    cpu_s[name] += server.cpu_seconds() - before_s
                    wrong[name] += sum(
                        errors(stream.glosses, each) for stream, each in zip(playing, heard, strict=True)
                    )
            seconds = sum(len(stream.frames) for stream in streams) / FPS
            signs = len(streams) * _SIGNS_A_STREAM
            for name in contenders:
                ratio = cpu_s[_PEER] / cpu_s[name]
                cost = f"{1000 * cpu_s[name] / seconds:.1f} ms of CPU a second, {ratio:.1f}× less"
                print(f"{kind}, {name}: {cost}; WER {wrong[name] / signs:.1%} of {signs}", flush=True)


if __name__ == "__main__":
    main()
