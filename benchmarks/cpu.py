"""CPU time of the whole of /predict, against decoding plus MediaPipe Holistic on the same clips, in one run.

Ours is all that a real server's process spends while it answers, HTTP included, as its own metrics report it.
"""

import json
import re
import subprocess

import httpx

from benchmarks.wlasl import arguments, percent, running_server, wlasl100_videos


def cpu_seconds(http: httpx.Client) -> float:
    return float(re.findall(r"^process_cpu_seconds_total (\S+)", http.get("/metrics").text, re.MULTILINE)[0])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peer", default=".venv-mediapipe/bin/python", help="a Python with the `mediapipe` extra")
    options = parser.parse_args()
    paths, glosses = zip(*wlasl100_videos(options.data, options.split), strict=True)

    with running_server(options.model) as http:
        start, query = cpu_seconds(http), {"vocabulary": "wlasl100", "min_confidence": "0"}
        ours = [
            http.post("/predict", params=query, files={"file": path.read_bytes()}).json()["gloss"] for path in paths
        ]
        ours_s = cpu_seconds(http) - start

    command = [options.peer, "-m", "benchmarks.holistic_peer", options.model, *map(str, paths)]
    peer = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1])
    print(f"{len(paths)} clips, {peer['frames']} frames")
    for name, seconds, answers in (
        ("decoding and Holistic on every frame", peer["every_frame_s"], None),
        ("--extractor mediapipe", peer["extractor_s"], peer["glosses"]),
        ("/predict with --extractor onnx", ours_s, ours),
    ):
        top1 = f", top-1 {percent([a == g for a, g in zip(answers, glosses, strict=True)])}" if answers else ""
        print(f"{name}: {1000 * seconds / peer['frames']:.1f} ms a frame, {peer['every_frame_s'] / seconds:.1f}×{top1}")


if __name__ == "__main__":
    main()
