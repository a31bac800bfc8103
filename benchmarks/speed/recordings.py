"""The memory and time that `signserve caption` takes on a 3-minute and a 30-minute video, and a server's start.

The videos are WLASL100 clips back to back, 640×480 at 15 fps; the long one is the short one ten times.
"""

import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
from PIL import Image, ImageOps

from benchmarks.commands import signserve
from benchmarks.figures import Table
from benchmarks.run import Run
from benchmarks.wlasl import running_server
from signserve.media.video import read_video

FPS = 15


def record(paths: list[Path], folder: Path) -> list[Path]:
    def pictures(path: Path) -> list[Image.Image]:
        with path.open("rb") as file:
            return [ImageOps.fit(Image.fromarray(f.pixels), (640, 480)) for f in read_video(file, FPS, 60, 1 << 24)]

    short = folder / "3.mp4"
    long = folder / "30.mp4"
    with av.open(short, "w") as output:
        stream = output.add_stream("libx264", FPS, {"preset": "ultrafast"}, width=640, height=480)
        for picture in islice((each for path in cycle(paths) for each in pictures(path)), 180 * FPS):
            output.mux(stream.encode(av.VideoFrame.from_image(picture)))  # type: ignore[no-untyped-call]
        output.mux(stream.encode())
    with av.open(long, "w") as output:
        for repeat in range(10):
            with av.open(short) as source:
                copy = output.streams[0] if repeat else output.add_stream_from_template(source.streams.video[0])
                for packet in (each for each in source.demux() if each.dts is not None and each.pts is not None):
                    shift = int(180 * repeat / packet.time_base)
                    packet.pts = (packet.pts or 0) + shift
                    packet.dts = (packet.dts or 0) + shift
                    packet.stream = copy
                    output.mux(packet)
    return [short, long]


def measure(run: Run) -> Iterator[Table]:
    table = Table("recordings", ["Work", "Seconds", "Memory, MB"])
    start = time.perf_counter()
    with running_server(run.model) as server:
        server.http.get("/readyz").raise_for_status()
        table.add("A server starts", f"{time.perf_counter() - start:.1f}", round(server.memory_mb()))
    with tempfile.TemporaryDirectory() as folder:
        for video in record([path for path, _ in run.videos()], Path(folder)):
            flags = f"--model={run.model}", "--vocabulary=wlasl100"
            cost = signserve("caption", video, "-o", video.with_suffix(".json"), *flags)
            table.add(f"`signserve caption` on {video.stem} minutes of video", round(cost.cpu_s), round(cost.peak_mb))
    yield table
