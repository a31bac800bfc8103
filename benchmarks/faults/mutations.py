"""Sends damaged copies of good clips, files and stream messages to a server with 2 GB of address space.

Exits with 1 on any 5xx, hang, fatal error or crash. Linux only.
"""

import io
import json
import random
import re
import sys
from collections import Counter
from pathlib import Path

import av
import psutil
from PIL import Image
from websockets.sync.client import connect

from benchmarks.faults.streams import ANSWER_S, camera_messages, hear
from benchmarks.wlasl import arguments, running_server, videos
from signserve.protocol import PictureMessage

CAP_BYTES = 2_000_000_000
FORMATS = [
    ("webm", "libvpx"),
    ("matroska", "libx264"),
    ("mov", "libx265"),
    ("avi", "mpeg4"),
    ("gif", "gif"),
    ("mpegts", "mpeg2video"),
]
ODD_VALUES = [
    b"null",
    b"NaN",
    b"-1",
    b"0",
    b"1e308",
    b"-Infinity",
    b"9" * 400,
    b'"x"',
    b"[]",
    b"{}",
    b"true",
    b"[" * 500,
]


def mutated(content: bytes, rng: random.Random) -> bytes:
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8, 40])):
        # Headers, which come at either end, get more than their share.
        place = rng.choice([rng.randrange(len(data) + 1), rng.randrange(700), len(data) - rng.randrange(1500)]) % (
            len(data) + 1
        )
        span = rng.choice([1, 1, 2, 4, 64])
        kind = rng.randrange(12)
        if data[:1] == b"{" and kind > 2 and (number := re.compile(rb"-?[\d.]+").search(data, place)):
            data[number.start() : number.end()] = rng.choice(ODD_VALUES)
        elif kind == 0:
            del data[place : place + rng.choice([span, len(data)])]
        elif kind == 1:
            data[place:place] = data[place : place + rng.randrange(4000)]
        else:
            data[place : place + span] = rng.choice([rng.randbytes(span), b"\xff" * span, bytes(span), b"\x7f" * span])
    return bytes(data)


def resaved(path: Path, container: str, codec: str) -> bytes:
    file = io.BytesIO()
    with av.open(str(path)) as source, av.open(file, "w", format=container) as target:
        stream = target.add_stream(codec, rate=25, options={"x265-params": "log-level=0"})
        assert isinstance(stream, av.VideoStream)
        stream.width = 320
        stream.height = 240
        stream.pix_fmt = "rgb8" if codec == "gif" else "yuv420p"
        for frame in list(source.decode(video=0))[15:35]:
            target.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"))))
        target.mux(stream.encode())
    return file.getvalue()


def as_picture(message: bytes, kind: str) -> bytes:
    Image.open(io.BytesIO(message[len(PictureMessage(0, b"").encode()) :])).save(file := io.BytesIO(), kind)
    return file.getvalue()


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--count", type=int, default=2000, help="half are files, and half messages")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--also", type=Path, nargs="*", default=[], help="more good files, such as .pose ones")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    path = videos(options.data, options.split)[0][0]
    outcomes = Counter[str]()
    with running_server(options.model) as server:
        server.process.rlimit(psutil.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
        keypoints = server.http.post("/keypoints", content=path.read_bytes()).content
        server.http.put("/vocabularies/mine", json={"glosses": ["book"]})
        server.http.post("/vocabularies/mine/examples?gloss=x", content=keypoints)
        exported = server.http.get("/vocabularies/mine/export").content
        files = [path.read_bytes(), keypoints, keypoints, exported, *(resaved(path, *each) for each in FORMATS)]
        files += [each.read_bytes() for each in options.also]
        for number in range(options.count // 2):
            good = rng.choice(files)
            route = rng.choice(["/predict", "/caption", "/keypoints", "/vocabularies/mine/examples?gloss=x"])
            route = f"/vocabularies/copy{number}/import" if good is exported else route
            answer = server.http.post(route, content=mutated(good, rng), timeout=ANSWER_S)
            outcomes[f"{answer.status_code // 100}xx"] += 1

        document = json.loads(keypoints)
        frames = camera_messages([path])
        size = {"type": "keypoints", "width": document["width"], "height": document["height"]}
        with connect(server.stream_url, proxy=None) as socket:
            for number in range(options.count // 2):
                t_ms = number * 100.0
                picture = rng.choice(frames)
                kind = rng.choice(["JPEG", "PNG", "WEBP", "text", "text"])
                assert isinstance(picture, bytes)
                if kind == "text":
                    text = json.dumps(rng.choice(document["frames"]) | size | {"t_ms": t_ms})
                    socket.send(mutated(text.encode(), rng).decode(errors="replace"))
                else:
                    socket.send(PictureMessage(t_ms, mutated(as_picture(picture, kind), rng)).encode())
                last = hear(socket, "ack", "error")[-1]
                outcomes["fatal" if last.get("fatal") else last["type"]] += 1
        alive = server.http.post("/predict", content=path.read_bytes()).is_success
        peak = re.findall(r"(VmPeak|VmHWM):\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    print(
        dict(outcomes), f"alive {alive};", ", ".join(f"{name} {int(size_kb) / 1000:.0f} MB" for name, size_kb in peak)
    )
    sys.exit(not alive or bool(outcomes["5xx"] or outcomes["fatal"]))


if __name__ == "__main__":
    main()
