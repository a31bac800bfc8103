"""What a vocabulary of 5,000 taught examples costs: to import, and at its first use after a restart."""

import io
import json
import tempfile
import zipfile

from benchmarks.wlasl import arguments, running_server, videos

EXAMPLES = 5000
SIGNS = 1000


def main() -> None:
    options = arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with running_server(options.model, f"--data-dir={folder}") as server:
            paths = [path for path, _ in videos(options.data, options.split)[:20]]
            files = [server.http.post("/keypoints", content=path.read_bytes()).json() for path in paths]
            with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
                archive.writestr("vocabulary.json", json.dumps({"format_version": 1, "glosses": []}))
                for n in range(EXAMPLES):
                    example = {**files[n % len(files)], "gloss": f"sign {n % SIGNS}"}
                    archive.writestr(f"examples/{n:024x}.json", json.dumps(example))
            start_s = server.cpu_seconds()
            server.http.post("/vocabularies/large/import", content=content.getvalue(), timeout=None).raise_for_status()
            print(f"Importing and embedding {EXAMPLES:,} examples: {server.cpu_seconds() - start_s:.1f} s of CPU")
        with running_server(options.model, f"--data-dir={folder}") as server:
            start_s = server.cpu_seconds()
            server.http.post("/predict?vocabulary=large", content=json.dumps(files[0])).raise_for_status()
            print(f"The first request after a restart: {server.cpu_seconds() - start_s:.2f} s of CPU")
            server.http.delete("/vocabularies/large")  # and with it, its embeddings in the cache


if __name__ == "__main__":
    main()
