"""`signserve bench` on a server of its own, with cameras and then keypoint streams, and the server's memory."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.figures import Table
from benchmarks.run import Run
from benchmarks.wlasl import running_server

_CLIPS = 20
_COUNTS = {"cameras": (1, 4, 6, 8, 12, 16), "keypoints": (25, 50, 75, 100, 150)}
_FULL_FPS = 14.5


def measure(run: Run) -> Iterator[Table]:
    paths = [str(path) for path, _ in run.videos()[:_CLIPS]]
    columns = ["Input", "Streams", "p50 ms", "p95 ms", "p99 ms", "Dropped", "Frames a second, each", "Memory, MB"]
    table, held = Table("capacity", columns), Table("held", ["Input", "Most streams held"])
    for kind, counts in _COUNTS.items():
        peaks: dict[float, float] = {}
        with running_server(run.model) as server:
            command = [sys.executable, "-m", "signserve", "bench", *paths, f"--url={server.url}", "--json", "--force"]
            command += ["--vocabulary=everyday", "--spelling=auto", f"--min-fps={_FULL_FPS}"]
            command += [f"--plot={run.work / kind}.png", *(f"--streams={count}" for count in counts)]
            with subprocess.Popen(command + ["--keypoints"] * (kind == "keypoints"), stdout=subprocess.PIPE) as bench:
                while bench.poll() is None:
                    streams = server.metric("signserve_streams_active")
                    peaks[streams] = max(peaks.get(streams, 0), server.memory_mb())
                    time.sleep(2)
                found = json.loads(bench.communicate()[0])
        held.add(kind.title(), found["most_held"])
        for trial in found["trials"]:
            latencies = (round(trial[f"{name}_ms"]) for name in ("p50", "p95", "p99"))
            dropped, memory = f"{trial['dropped_percent']:.1f}%", round(peaks[trial["streams"]])
            table.add(kind.title(), trial["streams"], *latencies, dropped, trial["fps"], memory)
    yield from (held, table)
