"""Well-formed keypoints that no person could make get an answer or a refusal, never a failure."""

import numpy as np
import pytest

from signserve.keypoints.track import PARTS, Track
from tests import made_up
from tests.servers import keypoint_file


def spoilt(seed):
    rng, track = np.random.default_rng(seed), made_up.track("circle", 1500, fps=15)
    kept = np.sort(rng.choice(len(track.t_ms), rng.choice([1, 2, 8, len(track.t_ms)]), replace=False))
    t_ms, points = track.t_ms[kept] * rng.choice([1e-4, 1, 1, 8]) + rng.choice([0, -5000, 1.8e12]), track.points[kept]
    for _ in range(3):
        part = [PARTS["right_hand"], slice(11, 13), slice(0, 11), slice(60, 61)][rng.integers(4)]
        frames = rng.random(len(points)) < rng.choice([0.1, 1])
        shape = points[frames, part, :2].shape
        points[frames, part, :2] = [np.nan, 0.5, rng.normal(0.5, 0.002, shape), rng.normal(0, 2, shape)][
            rng.integers(4)
        ]
    return keypoint_file(Track(t_ms, points, int(rng.choice([1, 640, 100_000])), 480))


@pytest.mark.parametrize("route", ["/predict", "/caption"])
def test_any_such_file_is_answered(server, route):
    answered = 0
    for seed in range(120):
        answer = server.http.post(route, params={"min_confidence": 0}, content=spoilt(seed)).json()
        if "error" in answer:
            assert answer["error"]["code"] == "bad_keypoints", seed
            continue
        answered += 1
        assert all(0 <= each["confidence"] <= 1 for each in answer.get("predictions", answer.get("captions"))), seed
    assert answered > 50
