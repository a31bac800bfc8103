"""Kills a server again and again while it is being taught. Exits with 1 if an acknowledged example is lost."""

import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

import httpx

from benchmarks.wlasl import Server, arguments, running_server, videos

TEACHERS = 4


def teach_until_killed(server: Server, example: bytes) -> list[str]:
    ids = []
    with suppress(httpx.TransportError):
        while True:
            # A new gloss each time, since a repeated example is not stored again.
            answer = server.http.post(f"/vocabularies/mine/examples?gloss={uuid4().hex}", content=example)
            ids.append(answer.raise_for_status().json()["id"])
    return ids


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--kills", type=int, default=50)
    options = parser.parse_args()
    rng = random.Random(0)
    acknowledged = set[str]()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(TEACHERS) as pool:
        with running_server(options.model, f"--data-dir={folder}") as server:
            server.http.put("/vocabularies/mine", json={"glosses": []})
            example = server.http.post(
                "/keypoints", content=videos(options.data, options.split)[0][0].read_bytes()
            ).content
        for _ in range(options.kills):
            with running_server(options.model, f"--data-dir={folder}") as server:
                server.http.get(
                    "/vocabularies/mine"
                ).raise_for_status()  # so that the kill comes in teaching, not loading
                teachers = [pool.submit(teach_until_killed, server, example) for _ in range(TEACHERS)]
                time.sleep(rng.uniform(0.05, 0.25))
                server.process.kill()
                acknowledged.update(*(teacher.result() for teacher in teachers))
        with running_server(options.model, f"--data-dir={folder}") as server:
            vocabulary = server.http.get("/vocabularies/mine").json()
    lost = acknowledged - {each["id"] for each in vocabulary["examples"]}
    damaged = len(vocabulary["problems"])
    print(f"{options.kills} kills: {len(acknowledged)} examples acknowledged, {len(lost)} lost, {damaged} damaged")
    sys.exit(bool(lost or damaged) or not acknowledged)


if __name__ == "__main__":
    main()
