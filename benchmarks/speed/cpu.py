"""CPU time of the whole of /predict against decoding plus MediaPipe, and the accuracy of both.

Ours is all that a real server's process spends while it answers, HTTP included. The two take each clip in turn, so
that a machine whose speed drifts treats them alike. Time is over --split's WLASL100 videos, and then over the full-size
files in `originals`. Top-1 is over all the validation and test signers' videos.
"""

import json
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.speed.timed_server import SERIES
from benchmarks.wlasl import Server, arguments, percent, running_server, videos

_ROUNDS_OF_ORIGINALS = 3  # they are few
_PEERS = {
    "Holistic on every frame": "every_frame_s",
    "Holistic on our frames": "our_frames_s",
    "Holistic with no face mesh, on our frames": "faceless_s",
    "Pose and the light Hands, on our frames": "pose_and_hands_s",
}


def best(server: Server, content: bytes, vocabulary: str) -> str | None:
    answer = server.http.post(
        "/predict", params={"vocabulary": vocabulary, "min_confidence": 0}, files={"file": content}
    )
    gloss: str | None = answer.raise_for_status().json()["gloss"]
    return gloss


class Times:
    def __init__(self) -> None:
        self._totals = defaultdict[str, float](float)

    def add(self, server: Server, path: Path, theirs: dict[str, float]) -> None:
        networks_s = server.metric(SERIES)
        start_s = server.cpu_seconds()
        best(server, path.read_bytes(), "wlasl100")
        ours = {"ours_s": server.cpu_seconds() - start_s, "networks_s": server.metric(SERIES) - networks_s, "clips": 1}
        for name in ("frames", *_PEERS.values(), *ours):
            self._totals[name] += (theirs | ours)[name]

    def report(self, title: str) -> None:
        totals = self._totals
        print(f"{totals['clips']:.0f} {title}, {totals['frames']:.0f} frames")
        for name, key in (_PEERS | {"/predict": "ours_s"}).items():
            frame_ms = 1000 * totals[key] / totals["frames"]
            print(f"{name}: {frame_ms:.2f} ms a frame, {totals[key] / totals['ours_s']:.1f}× ours")
        print(f"{totals['networks_s'] / totals['ours_s']:.0%} of ours is inside the networks", flush=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peer", default=".venv-mediapipe/bin/python", help="a Python with the `mediapipe` extra")
    parser.add_argument("--time-only", action="store_true", help="leave out the videos that count only for top-1")
    options = parser.parse_args()
    timed = videos(options.data, options.split)
    of_100 = videos(options.data, "val") + videos(options.data, "test")
    clips = timed if options.time_only else videos(options.data, "val", 2000) + videos(options.data, "test", 2000)
    small, full_size = Times(), Times()
    hits: dict[str, list[bool]] = defaultdict(list)
    command = [options.peer, "-m", "benchmarks.speed.holistic_peer"]
    with (
        running_server(options.model, "--device=cpu", module="benchmarks.speed.timed_server") as server,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as peer,
    ):

        def ask_peer(path: Path, is_timed: bool) -> Any:
            assert peer.stdin and peer.stdout
            print(json.dumps([str(path), is_timed]), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        for clip in clips:
            path, gloss = clip
            theirs = ask_peer(path, clip in timed)
            if clip in timed:
                small.add(server, path, theirs)
            ours = server.http.post("/keypoints", content=path.read_bytes()).content
            for extractor, keypoints in (("onnx", ours), ("mediapipe", json.dumps(theirs["keypoints"]).encode())):
                for vocabulary in ("", "wlasl100") if clip in of_100 else ("",):
                    hit = best(server, keypoints, vocabulary) == gloss
                    hits[f"{vocabulary or 'all signs'}, all videos, {extractor}"].append(hit)
                    if vocabulary and clip in timed:
                        hits[f"{vocabulary}, {options.split}, {extractor}"].append(hit)
        small.report("clips")
        for path in sorted((options.data / "originals").iterdir()) * _ROUNDS_OF_ORIGINALS:
            full_size.add(server, path, ask_peer(path, True))
        full_size.report("full-size clips")
    for name, each in sorted(hits.items()):
        print(f"top-1, {name}: {percent(each)} of {len(each)}")


if __name__ == "__main__":
    main()
