"""The memory and time that `signserve caption` takes on a 3-minute and a 30-minute video, and a server's start.

The videos are WLASL100 clips back to back, 640×480 at 15 fps; the long one is the short one ten times.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import av
from PIL import Image, ImageOps

from benchmarks.wlasl import arguments, running_server, videos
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


def main() -> None:
    options = arguments(__doc__).parse_args()
    start = time.perf_counter()
    with running_server(options.model) as server:
        server.http.get("/readyz").raise_for_status()
        print(f"A server is ready in {time.perf_counter() - start:.1f} s, and idles at {server.memory_mb():.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        for video in record([path for path, _ in videos(options.data, options.split)], Path(folder)):
            out = video.with_suffix(".json")
            command = [
                sys.executable,
                "-m",
                "signserve",
                "caption",
                str(video),
                "-o",
                str(out),
                "--model",
                options.model,
            ]
            with subprocess.Popen([*command, "--vocabulary", "wlasl100"], stdout=subprocess.DEVNULL) as process:
                usage = os.wait4(process.pid, 0)[2]
            count = len(json.loads(out.read_text())["captions"])
            seconds = usage.ru_utime + usage.ru_stime
            print(
                f"{video.stem} minutes: {count} captions, {seconds:.0f} s of CPU, peak {usage.ru_maxrss / 1000:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
