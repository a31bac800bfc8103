import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.documents import track_document
from signserve.errors import SignserveError
from signserve.jsontext import load_json
from signserve.keypoints.formats.json_file import looks_like_json
from signserve.keypoints.formats.json_reader import MAX_VALUE_LENGTH
from tests import made_up
from tests.servers import read_keypoint_file
from tests.strategies import ANYTHING

TRACK = made_up.track()


def rewritten(point=lambda xy: xy, missing=None):
    document = track_document(TRACK)
    for frame in document["frames"]:
        for part, count in (("pose", 33), ("left_hand", 21), ("right_hand", 21)):
            frame[part] = [point(xy) if xy else missing for xy in frame[part] or [None] * count]
    return document


@pytest.mark.parametrize(
    "document",
    [
        track_document(TRACK),
        rewritten(missing=[0, 0]),
        rewritten(missing=[0, 0, 0]),
        rewritten(missing=[float("nan")] * 2),
        rewritten(lambda xy: {"x": xy[0], "y": xy[1]}),
        {**track_document(TRACK), "frames": track_document(TRACK)["frames"][::-1] * 2},
    ],
    ids=["plain", "zeros", "zeros with z", "NaN", "objects", "shuffled and repeated"],
)
def test_the_usual_spellings_give_one_track(document):
    track = read_keypoint_file(document)
    np.testing.assert_allclose(track.points, TRACK.points, atol=1e-5)
    np.testing.assert_allclose(track.t_ms, TRACK.t_ms)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings(encoding):
    content = json.dumps(track_document(TRACK), indent=1).encode(encoding)
    assert looks_like_json(content[:256])
    assert len(read_keypoint_file(content).t_ms) == len(TRACK.t_ms)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (rewritten(lambda xy: [600 * v for v in xy]), "look like pixels"),
        ({**track_document(TRACK), "format_version": 2}, "Upgrade"),
        ({**track_document(TRACK), "format_version": "1"}, "no quotes"),
        ({**track_document(TRACK), "width": 0}, '"width"'),
        ({"width": 1, "height": 1, "frames": [{"t_ms": 0, "pose": [[0.5]]}]}, 'Frame 0: "pose" must be'),
        ({"width": 1, "height": 1, "frames": [{"t_ms": float("nan")}]}, "t_ms"),
        ({"width": 1, "height": 1, "frames": []}, "no frames"),
    ],
)
def test_a_refusal_names_the_cause(document, cause):
    with pytest.raises(SignserveError, match=cause):
        read_keypoint_file(document)


@given(st.sampled_from(["width", "format_version", "frames", "t_ms", "pose", "point"]), ANYTHING)
def test_any_value_anywhere_is_read_or_refused(where, value):
    document = track_document(made_up.track(fps=3))
    if where == "point":
        document["frames"][0]["pose"][11] = value
    else:
        (document["frames"][0] if where in ("t_ms", "pose") else document)[where] = value
    try:
        track = read_keypoint_file(document)
    except SignserveError as error:
        assert error.status == 422
    else:
        assert not np.isinf(track.points).any() and (np.diff(track.t_ms) > 0).all()


@given(st.lists(st.none() | st.lists(st.floats(-1, 2, width=32), min_size=2, max_size=4), min_size=21, max_size=21))
def test_lists_and_objects_are_read_alike(hand):
    as_objects = [point and dict(zip(("x", "y", "z", "visibility"), point, strict=False)) for point in hand]
    for points in (hand, [point and point[:2] for point in hand]):
        lists, objects = (
            read_keypoint_file({"width": 1, "height": 1, "frames": [{"t_ms": 0, "left_hand": each}]}).points[..., :2]
            for each in (points, as_objects)
        )
        np.testing.assert_array_equal(lists, objects)


def depth(value):
    inner = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, inner), default=0) if isinstance(value, dict | list) else 0


TRICKY = st.text('[]{}"\\a', max_size=5)


@given(
    st.recursive(TRICKY, lambda x: st.lists(x, max_size=3) | st.dictionaries(TRICKY, x, max_size=3)), st.integers(1, 4)
)
def test_json_is_refused_just_when_it_is_too_deep(value, most):
    if depth(value) <= most:
        assert load_json(json.dumps(value), most) == value
    else:
        with pytest.raises(SignserveError, match="nested too deeply"):
            load_json(json.dumps(value), most)


def test_the_greatest_depth_that_can_be_set_holds():
    assert load_json("[" * 200 + "1" + "]" * 200, 200)
    for depth in (201, 60_000):
        with pytest.raises(SignserveError, match="nested too deeply"):
            load_json("[" * depth + "]" * depth, 200)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_whole_documents_in_any_unicode_and_with_nan(encoding):
    np.testing.assert_equal(load_json('["größe", NaN]'.encode(encoding)), ["größe", np.nan])


@pytest.mark.slow
def test_a_small_file_that_would_take_much_memory_is_refused():
    with pytest.raises(SignserveError, match="empty lists"):
        load_json(b"[" + b"[]," * 100_000 + b"[]]")
    with pytest.raises(SignserveError, match="over 250,000 frames"):
        read_keypoint_file({"width": 1, "height": 1, "frames": [{"t_ms": 0}] * 250_001})


def test_a_long_file_is_read_a_frame_at_a_time_whatever_the_order_of_its_keys():
    track = made_up.track(length=100_000, fps=20)
    content = json.dumps(track_document(track), sort_keys=True, indent=2).encode("utf-16")
    assert len(content) > 8 * MAX_VALUE_LENGTH
    np.testing.assert_allclose(read_keypoint_file(content).points, track.points, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-9], "cannot be read"),
        (lambda text: text + text, "Extra data"),
        (lambda text: text.replace("}, {", "} {", 1), "Expecting ','"),
        (lambda text: text.replace("}]}", "},]}"), "Expecting value"),
        (lambda text: text.replace('"frames"', '"Frames"'), '"Frames"'),
        (lambda text: text.replace("{", '{"a": "' + "x" * 3_000_000 + '",', 1), "may have 1,048,576 characters"),
        (lambda text: text.replace("{", '{"a": [' + "1," * 3_000_000 + "1],", 1), "may have 1,048,576 characters"),
    ],
)
def test_broken_json_is_explained(change, cause):
    with pytest.raises(SignserveError, match=cause):
        read_keypoint_file(change(json.dumps(track_document(TRACK))).encode())
