"""Keypoints as other programs save them."""

import io
import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from benchmarks.documents import track_document
from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS
from tests import made_up
from tests.servers import read_keypoint_file

TRACK = made_up.track(fps=20)
XY = TRACK.points[..., :2]
COUNT = len(XY)
PART = {part: TRACK.points[:, span] for part, span in PARTS.items()} | {"face": np.full((COUNT, 468, 4), 0.4)}
NAMES = [(part, n) for part, span in PARTS.items() for n in range(span.stop - span.start)]


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def stacked(order, values=3):
    return np.concatenate([PART[part][..., :values] for part in order.split()], 1)


def flat(order):
    """With zeros for gaps, and a visibility for the pose alone, as most tutorials have it."""
    parts = [PART[part][..., : 4 if part == "pose" else 3].reshape(COUNT, -1) for part in order.split()]
    return np.nan_to_num(np.hstack(parts))


def wide(heading="{part}_{n}_{axis}"):
    return {
        heading.format(part=part, n=n, axis=axis): XY[:, point, place]
        for point, (part, n) in enumerate(NAMES)
        for place, axis in enumerate("xy")
    }


def long():
    """By point and then by frame, with numbers that do not start at 0."""
    rows = [(40 + f, *name, *XY[f, point]) for point, name in enumerate(NAMES) for f in range(COUNT)]
    return dict(zip(("frame", "type", "landmark_index", "x", "y"), map(list, zip(*rows, strict=True)), strict=True))


def csv(columns, separator=",", decimal=".", encoding="utf-8"):
    rows = [
        [str(v).replace(".", decimal).replace("nan", "") for v in row] for row in zip(*columns.values(), strict=True)
    ]
    return "".join(separator.join(row) + "\r\n" for row in [list(columns), *rows]).encode(encoding)


def as_parquet(columns):
    parquet.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


FILES = {
    "75 points": npy(stacked("pose left_hand right_hand", 2)),
    "hands first": npy(stacked("left_hand right_hand pose")),
    "Holistic's 543": npy(stacked("pose face left_hand right_hand")),
    "Kaggle's 543": npy(np.asfortranarray(stacked("face left_hand pose right_hand"))),
    "1662 values": npy(flat("pose face left_hand right_hand")),
    "a batch of 258 values": npy(flat("pose left_hand right_hand")[None].astype(">f8")),
    "wide CSV": csv(wide()),
    "European CSV": csv(wide("{axis} {part} {n}"), ";", ",", "utf-8-sig"),
    "Unicode text": csv(wide("{part}.{axis}{n}"), "\t", encoding="utf-16"),
    "CSV with a title": b"Take 2, of Monday" + b";" * 149 + b"\r\n\r\n" + csv(wide(), ";", ","),
    "CSV with a padded title of several cells": b"Take,2,of,Monday" + b"," * 1700 + b"\r\n" + csv(wide()),
    "points counted from 1": csv(
        {f"{p}_{a}{n + 1}": XY[:, i, k] for i, (p, n) in enumerate(NAMES) for k, a in enumerate("xy")}
    ),
    "long CSV": csv(long()),
    "long Parquet": as_parquet(long()),
    "wide Parquet": as_parquet(wide("{axis}_{part}_{n}")),
}


@pytest.mark.parametrize("name", FILES)
def test_each_gives_the_same_track(name):
    track = read_keypoint_file(FILES[name], fps=20, aspect=1)
    np.testing.assert_allclose(track.points[..., :2], XY, atol=1e-6)
    np.testing.assert_allclose(track.t_ms, TRACK.t_ms)
    assert track.width == track.height


def test_a_tables_own_times_are_used():
    track = read_keypoint_file(csv({"t_ms": TRACK.t_ms * 2, **wide()}), fps=99)
    np.testing.assert_allclose(track.t_ms, TRACK.t_ms * 2)


def test_the_rounded_times_of_a_slow_motion_camera_are_no_frame_numbers():
    assert read_keypoint_file(csv({"t_ms": np.round(np.arange(COUNT) * 1000 / 240), **wide()})).t_ms[-1] > 100


def test_what_a_file_lacks_is_assumed_and_said(server):
    narrow = npy(((XY - (0.5, 0)) * (9 / 16, 1) + (0.5, 0)).astype(np.float32))
    assert read_keypoint_file(narrow).width == 1778
    assert [w["code"] for w in server.predict(narrow).json()["warnings"]] == ["assumed_fps", "assumed_aspect"]
    assert "warnings" not in server.predict(narrow, fps=20, aspect=1.78).json()


@pytest.mark.parametrize("case", ["npy_543", "npy_1662", "kaggle_parquet", "keypoints_csv", "pose_two_people"])
def test_real_files(server, data, case):
    assert server.predict(next((data / "awkward" / case).iterdir())).json()["gloss"] == "cow"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy(np.array([{"x": 1}], object)), "objects"),
        (pickle.dumps(XY), r"Send a video .* or a keypoint file \(JSON, \.pose, \.npy"),
        (npy(XY)[:-8], "cut off"),
        (npy(XY).replace(b"2), }" + b" " * 12, b"2000000000000), }"), "cut off"),
        (npy(np.zeros((9, 17, 3))), r"shape is \(9, 17, 3\)"),
        (npy(flat("pose left_hand right_hand")[0]), "all of a clip's frames"),
        (npy(XY * 600), "look like pixels"),
        (csv({f"c{n}": XY[:, 11, 0] for n in range(150)}), "Its own begin c0, c1"),
        (b"frame,landmark_index,x,y\n0,0,0.5,0.5\n", "Its own begin frame, landmark_index"),
        (b"frame,type,landmark_index,x,y\n0,body,0,0.5,0.5\n", "type is 'body'"),
        (csv({"frame": np.arange(COUNT) % 9, **wide()}), "several clips"),
        (csv({k: v for k, v in wide().items() if k != "right_hand_20_y"}), "no value for right_hand_20_y"),
        (csv({k: v for k, v in wide().items() if "hand_7_" not in k}), "no value for right_hand_7_x"),
        (csv(wide() | {"pose_12_x": np.full(COUNT, np.nan)}), "no value for pose_12_x"),
        (csv(long() | {"landmark_index": np.add(long()["landmark_index"], 1)}), "Count from 0"),
        *((csv({"t_ms": np.arange(COUNT) * step, **wide()}), "in frame numbers") for step in (1, 2, 4)),
        (csv({"t_ms": TRACK.t_ms / 1000, **wide()}), "in seconds"),
        (csv(wide())[:-200], "fewer cells"),
        (csv(wide()).replace(b"0.625", b"x", 1), "'x'"),
        (as_parquet(long())[:-30], "whole Parquet"),
        (json.dumps({"version": 1.3, "people": []}).encode(), "OpenPose"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(content, cause):
    with pytest.raises(SignserveError, match=cause):
        read_keypoint_file(content)


@pytest.mark.parametrize("name", ["75 points", "wide CSV", "long Parquet"])
def test_damage_gives_a_track_or_a_refusal(name):
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(40):
        content = np.frombuffer(FILES[name], np.uint8).copy()
        content[rng.integers(rng.choice([150, len(content)]), size=2)] = rng.integers(256, size=2)
        try:
            outcomes.add(not np.isinf(read_keypoint_file(content.tobytes()).points).any())
        except SignserveError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def renamed(names, wrap=lambda points: points):
    document = track_document(TRACK)
    for frame in document["frames"]:
        for old, new in zip(PARTS, names.split(), strict=True):
            points = frame.pop(old)
            frame[new] = wrap(points and [point and {"x": point[0], "y": point[1]} for point in points])
    return document


@pytest.mark.parametrize(
    "document",
    [
        renamed("poseLandmarks leftHandLandmarks rightHandLandmarks"),
        renamed("poseLandmarks leftHandLandmarks rightHandLandmarks", lambda points: [points] if points else []),
        renamed("pose_landmarks left_hand_landmarks right_hand_landmarks", lambda p: p and {"landmark": p}),
    ],
    ids=["JavaScript", "tasks", "protocol buffers"],
)
def test_mediapipes_own_results(document):
    np.testing.assert_allclose(read_keypoint_file(document).points[..., :2], XY, atol=1e-5)


@pytest.mark.parametrize(("names", "named"), [("body a b", "body"), ("pose lh rh", "rh")])
def test_points_under_an_unknown_key_are_named(names, named):
    with pytest.raises(SignserveError, match=f'key "{named}"'):
        read_keypoint_file(renamed(names))


def test_of_a_list_of_people_in_any_order_the_signer_is_followed_with_their_own_hand():
    document = track_document(TRACK)
    listener = [point and [point[0] - 0.4, point[1]] for point in document["frames"][0]["pose"]]
    for number, frame in enumerate(document["frames"]):
        frame["pose"] = [listener, frame["pose"]][:: 1 if number % 3 == 0 else -1]
        frame["right_hand"] = [frame["right_hand"]] if frame["right_hand"] else []
    np.testing.assert_allclose(read_keypoint_file(document).points[7:, :, :2], XY[7:], atol=1e-5)
