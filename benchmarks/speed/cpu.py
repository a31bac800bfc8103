"""CPU time of the whole of /predict against decoding plus MediaPipe, and the accuracy of both.

Ours is all that a real server's process spends while it answers, HTTP included. The two take each clip in turn, so
that a machine whose speed drifts treats them alike. `make .venv-mediapipe` installs the peer.
"""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.figures import Table, percent, ratio, share
from benchmarks.run import Run
from benchmarks.speed.timed_server import SERIES
from benchmarks.wlasl import Server, running_server

_PEER_COMMAND = [".venv-mediapipe/bin/python", "-m", "benchmarks.speed.holistic_peer"]
_ROUNDS_OF_ORIGINALS = 2  # they are few
_PEERS = {
    "Holistic on every frame": "every_frame_s",
    "Holistic on the 15 frames a second that signserve uses": "our_frames_s",
    "Holistic with no face mesh, on those frames": "faceless_s",
    "Pose and the light Hands model, on those frames": "pose_and_hands_s",
}


def best(server: Server, content: bytes) -> str | None:
    options = {"vocabulary": "wlasl100", "min_confidence": "0"}
    gloss: str | None = server.http.post("/predict", params=options, content=content).raise_for_status().json()["gloss"]
    return gloss


def measure(run: Run) -> Iterator[Table]:
    hits = defaultdict[str, list[bool]](list)
    with (
        running_server(run.model, "--device=cpu", module="benchmarks.speed.timed_server") as server,
        subprocess.Popen(
            _PEER_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as peer,
    ):

        def timed(path: Path) -> dict[str, Any]:
            assert peer.stdin and peer.stdout
            print(json.dumps(str(path)), file=peer.stdin, flush=True)
            theirs = json.loads(peer.stdout.readline())
            networks_s, start_s = server.metric(SERIES), server.cpu_seconds()
            ours = {"gloss": best(server, path.read_bytes()), "ours_s": server.cpu_seconds() - start_s}
            return {**theirs, **ours, "networks_s": server.metric(SERIES) - networks_s}

        small = []
        for path, gloss in run.videos():
            small.append(timed(path))
            hits["`onnx`, the default"].append(small[-1]["gloss"] == gloss)
            hits["`mediapipe`"].append(best(server, json.dumps(small[-1].pop("keypoints")).encode()) == gloss)
        full_size = [timed(path) for path in sorted((run.wlasl / "originals").iterdir()) * _ROUNDS_OF_ORIGINALS]

    both = (small, full_size)
    table = Table("cpu", ["CPU time", "Small videos", "Full-size videos"])
    for name, key in _PEERS.items():
        table.add(name, *(ratio(((clip[key], clip["ours_s"]) for clip in clips), "×") for clips in both))
    table.add("`/predict`, in ms a frame", *(ratio((1000 * c["ours_s"], c["frames"]) for c in clips) for clips in both))
    shares = (percent((clip["networks_s"], clip["ours_s"]) for clip in clips) for clips in both)
    table.add("Share of `/predict` that is inside the networks", *shares)
    yield table
    yield Table("extractors", ["`--extractor`", "Top-1"], [[name, share(each)] for name, each in hits.items()])
