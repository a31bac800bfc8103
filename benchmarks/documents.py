"""Keypoints as the document that a program would parse from a keypoint file."""

import json
from typing import Any

from signserve.keypoints.formats.json_file import write_json
from signserve.keypoints.track import Track
from signserve.runtime.steps import run_steps


def track_document(track: Track) -> dict[str, Any]:
    return dict(json.loads(run_steps(write_json(track.frames(), track.width, track.height))))
