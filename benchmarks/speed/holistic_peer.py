"""The peer's side of `benchmarks.speed.cpu`, run in the environment that has MediaPipe. A JSON line in, one out."""

import json
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import av
import numpy as np

from benchmarks.documents import track_document
from signserve.keypoints.track import Track
from signserve.media.frame import Frame
from signserve.media.video import read_video
from signserve.runtime.steps import run_steps
from signserve.tracking.extractors import HolisticExtractor
from signserve.tracking.tracker import FPS

BLANK = np.zeros((64, 64, 3), np.uint8)  # a first frame, so that setting the graph up is left out of its time
_HOLISTIC_WITHOUT_FACE = """
input_stream: "image"
output_stream: ["pose", "left", "right"]
node { calculator: "PoseLandmarkCpu" input_stream: "IMAGE:image" output_stream: "LANDMARKS:pose" }
node {
  calculator: "HandLandmarksLeftAndRightCpu"
  input_stream: ["IMAGE:image", "POSE_LANDMARKS:pose"]
  output_stream: ["LEFT_HAND_LANDMARKS:left", "RIGHT_HAND_LANDMARKS:right"]
}
"""


def every_frame(path: str) -> dict[str, float]:
    from mediapipe.python.solutions.holistic import Holistic

    with Holistic(model_complexity=1) as holistic:
        holistic.process(BLANK)
        start = time.process_time()
        with av.open(path, metadata_errors="ignore") as container:
            frames = len([holistic.process(frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)])
        return {"frames": frames, "every_frame_s": time.process_time() - start}


def without_face(path: str) -> dict[str, float]:
    """Two ways to the same points with no face mesh, on our frames. The light pose network is not in the wheel."""
    from google.protobuf import text_format
    from mediapipe.framework.calculator_pb2 import CalculatorGraphConfig
    from mediapipe.python.solution_base import SolutionBase
    from mediapipe.python.solutions.hands import Hands
    from mediapipe.python.solutions.pose import Pose

    graph = text_format.Parse(_HOLISTIC_WITHOUT_FACE, CalculatorGraphConfig())
    set_ups = {
        "faceless_s": [SolutionBase(graph_config=graph)],
        "pose_and_hands_s": [Pose(model_complexity=1), Hands(model_complexity=0)],
    }
    seconds = {}
    for name, solutions in set_ups.items():
        with ExitStack() as stack, Path(path).open("rb") as file:
            for solution in solutions:
                stack.enter_context(solution).process(BLANK)
            start = time.process_time()
            for frame in read_video(file, FPS, 120, 1 << 24):
                for solution in solutions:
                    solution.process(frame.pixels)
            seconds[name] = time.process_time() - start
    return seconds


def our_frames(path: str) -> dict[str, object]:
    """The keypoints are those of `--extractor mediapipe`."""
    with closing(HolisticExtractor()) as extract, Path(path).open("rb") as file:
        run_steps(extract.step(Frame(-1, BLANK, 64, 64)))
        start = time.process_time()
        track = Track.of(run_steps(extract.step(frame)) for frame in read_video(file, FPS, 120, 1 << 24))
        return {"our_frames_s": time.process_time() - start, "keypoints": track_document(track)}


if __name__ == "__main__":
    for path in map(json.loads, sys.stdin):
        print(json.dumps({**our_frames(path), **every_frame(path), **without_face(path)}), flush=True)
