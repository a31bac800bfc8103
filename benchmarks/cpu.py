"""CPU time of the whole of /predict against decoding plus MediaPipe Holistic, and the accuracy of both.

Ours is all that a real server's process spends while it answers, HTTP included. The two take each clip in turn, so
that a machine whose speed drifts treats them alike. Time is over --split's WLASL100 videos, and top-1 over all the
validation and test signers' videos.
"""

import json
import subprocess
from collections import defaultdict

from benchmarks.timed_server import SERIES
from benchmarks.wlasl import Server, arguments, percent, running_server, videos


def best(server: Server, content: bytes, vocabulary: str) -> str | None:
    answer = server.http.post(
        "/predict", params={"vocabulary": vocabulary, "min_confidence": 0}, files={"file": content}
    )
    gloss: str | None = answer.raise_for_status().json()["gloss"]
    return gloss


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peer", default=".venv-mediapipe/bin/python", help="a Python with the `mediapipe` extra")
    options = parser.parse_args()
    timed = videos(options.data, options.split)
    of_100 = videos(options.data, "val") + videos(options.data, "test")
    totals: dict[str, float] = defaultdict(float)
    hits: dict[str, list[bool]] = defaultdict(list)
    command = [options.peer, "-m", "benchmarks.holistic_peer"]
    with (
        running_server(options.model, "--device=cpu", module="benchmarks.timed_server") as server,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as peer,
    ):
        assert peer.stdin and peer.stdout
        for clip in videos(options.data, "val", 2000) + videos(options.data, "test", 2000):
            path, gloss = clip
            print(json.dumps([str(path), clip in timed]), file=peer.stdin, flush=True)
            theirs = json.loads(peer.stdout.readline())
            if clip in timed:
                networks_s = server.metric(SERIES)
                start_s = server.cpu_seconds()
                best(server, path.read_bytes(), "wlasl100")
                totals["ours_s"] += server.cpu_seconds() - start_s
                totals["networks_s"] += server.metric(SERIES) - networks_s
                for name in ("frames", "every_frame_s", "our_frames_s"):
                    totals[name] += theirs[name]
            ours = server.http.post("/keypoints", content=path.read_bytes()).content
            for extractor, keypoints in (("onnx", ours), ("mediapipe", json.dumps(theirs["keypoints"]).encode())):
                for vocabulary in ("", "wlasl100") if clip in of_100 else ("",):
                    hit = best(server, keypoints, vocabulary) == gloss
                    hits[f"{vocabulary or 'all signs'}, both splits, {extractor}"].append(hit)
                    if vocabulary and clip in timed:
                        hits[f"{vocabulary}, {options.split}, {extractor}"].append(hit)
    print(f"{len(timed)} clips, {totals['frames']:.0f} frames")
    for name, key in (
        ("Holistic on every frame", "every_frame_s"),
        ("on ours", "our_frames_s"),
        ("/predict", "ours_s"),
    ):
        frame_ms = 1000 * totals[key] / totals["frames"]
        print(f"{name}: {frame_ms:.2f} ms a frame, {totals[key] / totals['ours_s']:.1f}× ours")
    print(f"{totals['networks_s'] / totals['ours_s']:.0%} of ours is inside the networks")
    for name, each in sorted(hits.items()):
        print(f"top-1, {name}: {percent(each)} of {len(each)}")


if __name__ == "__main__":
    main()
