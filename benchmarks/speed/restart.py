"""What a vocabulary of 5,000 taught examples costs: to import, and at its first use after a restart."""

import io
import json
import tempfile
import zipfile
from collections.abc import Iterator

from benchmarks.figures import Table
from benchmarks.run import Run
from benchmarks.wlasl import running_server

EXAMPLES = 5000
SIGNS = 1000


def measure(run: Run) -> Iterator[Table]:
    table = Table("restart", [f"A vocabulary of {EXAMPLES:,} examples", "CPU s"])
    with tempfile.TemporaryDirectory() as folder:
        with running_server(run.model, f"--data-dir={folder}") as server:
            paths = [path for path, _ in run.videos()[:20]]
            files = [server.http.post("/keypoints", content=path.read_bytes()).json() for path in paths]
            with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
                archive.writestr("vocabulary.json", json.dumps({"format_version": 1, "glosses": []}))
                for n in range(EXAMPLES):
                    example = {**files[n % len(files)], "gloss": f"sign {n % SIGNS}"}
                    archive.writestr(f"examples/{n:024x}.json", json.dumps(example))
            start_s = server.cpu_seconds()
            server.http.post("/vocabularies/large/import", content=content.getvalue(), timeout=None).raise_for_status()
            table.add("Importing it", f"{server.cpu_seconds() - start_s:.0f}")
        with running_server(run.model, f"--data-dir={folder}") as server:
            start_s = server.cpu_seconds()
            server.http.post("/predict?vocabulary=large", content=json.dumps(files[0])).raise_for_status()
            table.add("The first request after a restart", f"{server.cpu_seconds() - start_s:.1f}")
            server.http.delete("/vocabularies/large")  # and with it, its embeddings in the cache
    yield table
