"""The shipped model on people outside the studio, through a real server. These are validation recordings."""

from dataclasses import replace

import pytest

from signserve.keypoints.track import Track
from signserve_training.data.readers.detect import read_data_set
from signserve_training.evaluation.streams import minutes
from tests.servers import camera, keypoint_file, keypoints_message


@pytest.fixture(scope="module")
def takes(data):
    return [clip for clip in read_data_set(data / "home").clips if clip.split == "val"]


def take_of(takes, signer, gloss):
    return [clip.source() for clip in takes if (clip.signer, clip.gloss) == (signer, gloss)][1]


def caption(server, track, vocabulary="everyday"):
    return server.http.post(f"/caption?vocabulary={vocabulary}", content=keypoint_file(track)).json()


def test_everyday_is_shipped_and_read_only(server):
    everyday = server.http.get("/vocabularies/everyday").json()
    assert 400 <= len(everyday["glosses"]) <= 600 and everyday["read_only"]
    assert {"hello", "please", "name", "i love you", "me", "ten"} <= set(everyday["glosses"])
    assert server.http.put("/vocabularies/everyday", json={"glosses": []}).status_code == 403


def test_near_misses_stay_apart_and_a_sign_has_few_words(model):
    signs = list(map(set, model.manifest.words()))
    assert not any(pair <= sign for sign in signs for pair in ({"r", "v"}, {"r", "u"}, {"prince", "princess"}))
    assert sum(map(len, signs)) / len(signs) <= 1.5


def test_the_commonest_word_is_shown_with_the_others_beside_it(server, takes):
    track = take_of(takes, "h15", "father")
    answer, (final,) = server.predict(keypoint_file(track), vocabulary="").json(), caption(server, track)["captions"]
    for each in (answer, answer["predictions"][0], final, final["alternatives"][0]):
        assert (each["gloss"], each["also"][0]) == ("father", "dad")
    server.http.put("/vocabularies/casual", json={"glosses": ["dad", "book"]}).raise_for_status()
    narrowed = server.predict(keypoint_file(track), vocabulary="casual").json()
    assert (narrowed["gloss"], narrowed["also"]) == ("dad", []) and server.http.delete(
        "/vocabularies/casual"
    ).is_success


def test_a_shape_that_is_held_for_seconds_gets_one_caption(server, takes):
    frames = take_of(takes, "h24", "i love you").frames()
    held = [frames[len(frames) // 2]] * 60
    track = Track.of(replace(frame, t_ms=n * 1000 / 15) for n, frame in enumerate(held))
    with server.stream("vocabulary=everyday") as stream:
        assert stream.play(map(keypoints_message, track.frames())) == ["i love you"]


def test_a_sign_from_outside_is_unknown_and_no_caption(server, clip):
    server.http.put("/vocabularies/narrow", json={"glosses": ["book", "walk", "drink"]}).raise_for_status()
    before = server.metric('captions_total{kind="unknown"}')
    with server.stream("vocabulary=narrow") as stream:
        assert stream.play(camera(clip)) == []
    assert server.metric('captions_total{kind="unknown"}') == before + 1
    (unknown,) = stream.of("unknown")
    recorded = server.http.post("/caption?vocabulary=narrow", content=clip.read_bytes()).json()
    for each in (unknown, *recorded["unknown"]):
        assert {guess["gloss"] for guess in each.pop("alternatives")} == {"book", "walk", "drink"}
    assert unknown.keys() == {"type", "start_ms", "end_ms"} and recorded["captions"] == []
    assert (
        recorded["unknown"] == [pytest.approx(unknown, abs=150)]
        and server.http.delete("/vocabularies/narrow").is_success
    )


@pytest.mark.parametrize("vocabulary", ["everyday", ""])
def test_people_who_only_talk_get_few_captions(server, data, vocabulary):
    tracks = [clip.source() for clip in read_data_set(data / "talking").non_signs if clip.split == "val"]
    assert sum(len(caption(server, track, vocabulary)["captions"]) for track in tracks) / minutes(tracks) <= 4
