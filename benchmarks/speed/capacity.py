"""`signserve bench` on a server of its own, with cameras and then keypoint streams, and each one's memory."""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks.wlasl import arguments, running_server, videos

_CLIPS = 20


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cameras", type=int, nargs="*", default=[1, 4, 8, 10, 12, 16])
    parser.add_argument("--keypoints", type=int, nargs="*", default=[25, 50, 75, 100, 150])
    parser.add_argument("--plots", type=Path, help="a folder for cameras.png and keypoints.png")
    options = parser.parse_args()
    paths = [str(path) for path, _ in videos(options.data, options.split)[:_CLIPS]]
    for kind, counts in (("cameras", options.cameras), ("keypoints", options.keypoints)):
        with running_server(options.model) as server:
            command = [
                sys.executable,
                "-m",
                "signserve",
                "bench",
                *paths,
                f"--url={server.url}",
                "--vocabulary=everyday",
                "--spelling=auto",
            ]
            command += (
                [f"--streams={count}" for count in counts] + ["--keypoints"] * (kind == "keypoints") + ["--min-fps=0"]
            )
            command += [f"--plot={options.plots / kind}.png"] if options.plots else []
            peaks: dict[float, float] = {}
            with subprocess.Popen(command) as bench:
                while bench.poll() is None:
                    streams = server.metric("signserve_streams_active")
                    peaks[streams] = max(peaks.get(streams, 0), server.memory_mb())
                    time.sleep(2)
        few = min(counts)
        many = max(count for count in counts if count in peaks)
        each = (peaks[many] - peaks[few]) / max(many - few, 1)
        print(f"{peaks[few]:.0f} MB with {few} and {peaks[many]:.0f} MB with {many}: {each:.1f} MB for each one added")


if __name__ == "__main__":
    main()
