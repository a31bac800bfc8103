"""Keypoints that are well formed, and mean something else than they claim."""

import json
import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.documents import track_document
from signserve.errors import SignserveError
from signserve.keypoints.skeleton import distance
from signserve.keypoints.track import PARTS
from tests import made_up
from tests.servers import keypoint_file, keypoints_message, picture_message, read_keypoint_file
from tests.videos import empty_room

TRACK = made_up.track("circle", 2000)


def moved(change, parts=tuple(PARTS)):
    points = TRACK.points.copy()
    for part in parts:
        points[:, PARTS[part], :2] = change(points[:, PARTS[part], :2])
    return replace(TRACK, points=points)


def about_the_origin(points):
    return points - points[:, :1]


IMPOSSIBLE = {
    "y seems to grow upward": moved(lambda xy: xy * (1, -1) + (0, 1)),
    "world landmarks": moved(lambda xy: xy - (0.5, 1)),
    "far from their wrists": moved(about_the_origin, ["right_hand"]),
    "seconds": replace(TRACK, t_ms=TRACK.t_ms / 1000 + 1.8e9),
    "frames": replace(TRACK, t_ms=np.arange(len(TRACK.t_ms), dtype=float)),
    "microseconds": replace(TRACK, t_ms=TRACK.t_ms * 1000),
}


@pytest.mark.parametrize("cause", IMPOSSIBLE)
def test_a_file_is_refused_by_its_cause(cause):
    with pytest.raises(SignserveError, match=cause) as caught:
        read_keypoint_file(keypoint_file(IMPOSSIBLE[cause]))
    assert caught.value.code == "bad_keypoints"


@pytest.mark.parametrize("cause", IMPOSSIBLE)
def test_a_stream_gets_a_hint_and_no_caption(server, cause):
    with server.stream("min_confidence=0") as stream:
        assert stream.play(map(keypoints_message, IMPOSSIBLE[cause].frames())) == []
    (hint, *_) = stream.of("hint")
    assert hint["code"] == "bad_units" and (cause in hint["message"] or "milliseconds" in hint["message"])


def test_pictures_timed_in_seconds_get_the_hint_until_they_are_not(server):
    with server.stream() as stream:
        times = [*np.arange(20) / 15, *np.arange(100, 1500, 66)]
        stream.play(picture_message(t, empty_room()[0]) for t in times)
    assert [hint["code"] for hint in stream.of("hint")] == ["bad_units", "no_person"]


def test_a_few_impossible_frames_are_only_left_out():
    points = TRACK.points.copy()
    points[20:23] = IMPOSSIBLE["y seems to grow upward"].points[20:23]
    read = read_keypoint_file(keypoint_file(replace(TRACK, points=points)))
    assert np.flatnonzero(np.isnan(read.points).all((1, 2))).tolist() == [20, 21, 22]


def test_coordinates_about_the_shoulders_are_still_a_person(server):
    centred = moved(lambda xy: (xy - 0.5) * 4 + 1e-3)
    first, second = (server.predict(keypoint_file(each)).json()["predictions"][0] for each in (TRACK, centred))
    assert first == {**second, "confidence": pytest.approx(second["confidence"], abs=0.01)}


def test_a_hands_side_comes_from_the_nearer_arm(server, clip):
    document = server.http.post("/keypoints", content=clip.read_bytes()).json()
    frames = [{**f, "left_hand": f["right_hand"], "right_hand": f["left_hand"]} for f in document["frames"]]
    swapped = {**document, "frames": frames}
    assert track_document(read_keypoint_file(swapped)) == track_document(read_keypoint_file(document))
    size = {"type": "keypoints", "width": document["width"], "height": document["height"]}
    with server.stream() as stream:
        assert stream.play(json.dumps(size | frame) for frame in frames) == ["family"]


def test_a_missing_point_is_no_overflow_after_an_earlier_range_error():
    with suppress(OverflowError):
        math.exp(1000)  # which leaves C's errno set, as an underflow in NumPy does
    assert math.isnan(distance(complex(math.nan, math.nan), 0j)) and distance(3j, 4) == 5
