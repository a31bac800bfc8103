"""The stream's `correct` message, and the quality metrics of a stream."""

import json
from dataclasses import replace

import pytest

from signserve import __version__
from signserve.keypoints.track import no_points
from tests import made_up
from tests.servers import camera, eventually, keypoint_file, keypoints_message


@pytest.fixture
def mine(server):
    server.http.put("/vocabularies/mine", json={"extends": ["wlasl100"]}).raise_for_status()
    yield
    server.http.delete("/vocabularies/mine")


def correct(stream, **fields):
    stream.socket.send(json.dumps({**fields, "type": "correct"}))
    return stream.until("corrected", "error")


def waving(start_ms):
    return map(keypoints_message, made_up.signing(("rest", 400), ("wave", 1200), ("rest", 800), start_ms=start_ms))


def test_a_corrected_sign_is_captioned_so_the_next_time_and_its_neighbour_as_before(server, mine, clip, other_clip):
    with server.stream("vocabulary=mine") as stream:
        assert stream.play(camera(clip) + camera(other_clip, 10_000)) == ["family", "walk"]
        caption = stream.of("final")[0]
        answer = correct(stream, **caption | {"gloss": "Kin"})
        assert correct(stream, **caption | {"gloss": "kin"})["id"] == answer["id"]
        assert server.http.get("/vocabularies/mine").json()["examples"] == [{"id": answer["id"], "gloss": "Kin"}]
        assert stream.play(camera(clip, 20_000) + camera(other_clip, 30_000))[2:] == ["Kin", "walk"]
    frames = server.http.get(f"/vocabularies/mine/examples/{answer['id']}").json()["frames"]
    assert frames[-1]["t_ms"] == pytest.approx(caption["end_ms"] - caption["start_ms"], abs=100)


def test_a_refused_correction_stores_nothing_and_the_stream_goes_on(server, mine):
    with server.stream("vocabulary=mine") as stream:
        stream.play([*waving(0), *waving(70_000)])
        good = {"start_ms": 70_400, "end_ms": 71_600, "gloss": "wave"}
        for change, code in (
            ({"start_ms": 400, "end_ms": 1600}, "unknown_stretch"),
            ({"start_ms": 90_000, "end_ms": 91_000}, "unknown_stretch"),
            ({"start_ms": 30_000, "end_ms": 31_000}, "no_hands"),
            ({"start_ms": 20_000}, "bad_message"),
            ({"end_ms": 70_400}, "bad_message"),
            ({"end_ms": "71600"}, "bad_message"),
            ({"gloss": None}, "bad_message"),
            ({"gloss": " "}, "bad_gloss"),
        ):
            answer = correct(stream, **good | change)
            assert (answer["code"], answer["request"], answer["fatal"]) == (code, "correct", False)
        assert not server.http.get("/vocabularies/mine").json()["examples"]
        assert correct(stream, **good)["type"] == "corrected"


@pytest.mark.parametrize("query", ["", "vocabulary=everyday"])
def test_shipped_signs_cannot_be_corrected(server, query):
    with server.stream(query) as stream:
        stream.play(waving(0))
        assert correct(stream, start_ms=400, end_ms=1600, gloss="wave")["code"] == "read_only"


def test_a_camera_that_faces_a_wall_shows_in_the_metrics(server):
    def wall(seconds):
        return keypoints_message(replace(made_up.frame(1000 * seconds), points=no_points()))

    hints = server.metric('hints_total{code="no_person"}')
    with server.stream() as stream:
        stream.play(map(wall, range(0, 290, 2)))
        assert (server.metric('hints_total{code="no_person"}'), server.metric("streams_seeing_nobody")) == (
            hints + 1,
            0,
        )
        stream.play(map(wall, range(290, 310, 2)))
        assert server.metric("streams_seeing_nobody") == 1
        stream.play([keypoints_message(made_up.frame(311_000))])
        assert server.metric("streams_seeing_nobody") == 0
        stream.play(map(wall, range(312, 620, 2)))
        assert server.metric("streams_seeing_nobody") == 1
    eventually(lambda: server.metric("streams_seeing_nobody") == 0)


def test_answers_are_counted_by_their_confidence_and_refusals_by_their_reason(server, clip):
    series = [
        "caption_confidence_count",
        'declined_total{reason="no_hands",route="/predict"}',
        'declined_total{reason="unsure",route="/stream"}',
    ]
    before = list(map(server.metric, series))
    server.predict(clip)
    server.predict(keypoint_file(made_up.track("rest")))
    for query in ("vocabulary=wlasl100", "vocabulary=wlasl100&min_confidence=1"):
        with server.stream(query) as stream:
            stream.play(camera(clip))
    assert [server.metric(each) - count for each, count in zip(series, before, strict=True)] == [2, 1, 1]


def test_the_version_is_told(server):
    assert server.http.get("/healthz").json() == {"status": "ok", "version": __version__}
    assert f'version="{__version__}"' in server.http.get("/metrics").text
