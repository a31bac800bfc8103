"""The peer's side of `benchmarks.cpu`, run in the environment that has MediaPipe. Prints one JSON object."""

import json
import sys
import time
from pathlib import Path

import av

from signserve.schemas import Options
from signserve.service.engine import Engine
from signserve.service.settings import Settings


def main() -> None:
    from mediapipe.python.solutions.holistic import Holistic

    model, *paths = sys.argv[1:]
    every_frame_s, frames = 0.0, 0
    for path in paths:
        # Making Holistic's graph, once a clip, is left out of its time.
        with Holistic(model_complexity=1) as holistic:
            start = time.process_time()
            with av.open(path, metadata_errors="ignore") as container:
                for frame in container.decode(video=0):
                    holistic.process(frame.to_ndarray(format="rgb24"))
                    frames += 1
            every_frame_s += time.process_time() - start
    engine, start, glosses = Engine(Settings(model=[model], extractor="mediapipe")), time.process_time(), []
    for path in paths:
        with Path(path).open("rb") as file:
            glosses.append(engine.predict(file, Options(vocabulary="wlasl100", min_confidence=0)).gloss)
    extractor_s = time.process_time() - start
    print(
        json.dumps({"every_frame_s": every_frame_s, "frames": frames, "extractor_s": extractor_s, "glosses": glosses})
    )


if __name__ == "__main__":
    main()
