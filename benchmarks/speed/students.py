"""What many students cost who extend one class: the server's memory, and how soon a change reaches their streams.

The class has 300 examples of 100 signs beside `everyday`, and each student has one example of their own.
A change is timed from its request to its answer, which comes once every stream has it. Each stream is then shown
the new sign.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack

from websockets.sync.client import ClientConnection, connect

import signserve
from benchmarks.figures import Table
from benchmarks.run import Run
from benchmarks.wlasl import running_server
from signserve.protocol import stream_url

STUDENTS, STREAMS = 1000, 100
SIGNS, EXAMPLES = 100, 300


def measure(run: Run) -> Iterator[Table]:
    table = Table("students", ["Figure", "Result"])
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        server = stack.enter_context(running_server(run.model, f"--data-dir={folder}"))
        http = server.http
        paths = {gloss: path for path, gloss in run.videos()}
        *files, new, newer = [
            http.post("/keypoints", content=path.read_bytes()).json() for path in list(paths.values())[:12]
        ]

        def teach(name: str, gloss: str, file: object) -> None:
            http.post(f"/vocabularies/{name}/examples", params={"gloss": gloss}, json=file).raise_for_status()

        http.put("/vocabularies/class", json={"extends": ["everyday"]}).raise_for_status()
        for n in range(EXAMPLES):
            teach("class", f"sign {n % SIGNS}", {**files[n % len(files)], "take": n})
        http.post("/predict?vocabulary=class", json=new).raise_for_status()
        before_mb = server.memory_mb()
        for n in range(STUDENTS):
            http.put(f"/vocabularies/student-{n}", json={"extends": ["class"]}).raise_for_status()
            teach(f"student-{n}", "my name", files[n % len(files)])
            http.post(f"/predict?vocabulary=student-{n}", json=new).raise_for_status()
        table.add(f"Memory for {STUDENTS:,} students who taught and asked", f"{server.memory_mb() - before_mb:.0f} MB")
        addresses = (f"{stream_url(server.url)}?vocabulary=student-{n}" for n in range(STREAMS))
        streams = [stack.enter_context(connect(address, proxy=None, max_queue=None)) for address in addresses]
        for stream in streams:
            stream.recv()
        table.add(f"Memory with {STREAMS} of their streams open too", f"{server.memory_mb() - before_mb:.0f} MB")
        time.sleep(4)
        cpu_s = server.cpu_seconds()
        time.sleep(5)
        table.add("Share of a core that watching for changes takes", f"{(server.cpu_seconds() - cpu_s) / 5:.1%}")

        def count(gloss: str, start_ms: float) -> int:
            return sum(gloss in captions(stream, new, start_ms) for stream in streams)

        before = count("new sign", 0)
        start_s = time.perf_counter()
        teach("class", "new sign", new)
        table.add("Time to teach the class a sign", f"{time.perf_counter() - start_s:.2f} s")
        table.add("Streams that knew the sign before", before)
        table.add("Streams that know it when the request is answered", count("new sign", 1e4))
        with signserve.load(run.model, data_dir=folder) as library:
            library.teach("class", "newer sign", newer)
        time.sleep(1)
        stream_count = sum("newer sign" in captions(stream, newer, 2e4) for stream in streams[::-1])
        table.add("Streams that know a sign a second after another process taught it", stream_count)
        for n in range(STUDENTS):
            http.delete(f"/vocabularies/student-{n}")  # and with each, its embeddings in the cache
        http.delete("/vocabularies/class")
    yield table


def captions(stream: ClientConnection, file: dict[str, object], start_ms: float) -> list[str]:
    frames = file["frames"]
    assert isinstance(frames, list)
    for frame in frames:
        size = {"width": file["width"], "height": file["height"]}
        stream.send(json.dumps({**frame, **size, "type": "keypoints", "t_ms": start_ms + frame["t_ms"]}))
    stream.send('{"type": "flush"}')
    found = []
    while (message := json.loads(stream.recv()))["type"] != "flushed":
        found += [message["gloss"]] if message["type"] == "final" else []
    return found
