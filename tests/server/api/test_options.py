"""The option `glosses`, and what is said of options that do not exist."""

import json

import pytest

from signserve.client import Client
from tests import made_up
from tests.servers import eventually, keypoint_file, keypoints_message, read_keypoint_file, run

LESSON = ["book", "family", "drink"]


@pytest.fixture(scope="module")
def family(server, clip):
    return server.http.post("/keypoints", content=clip.read_bytes()).content


def listed(answer):
    return {each["gloss"] for each in answer["predictions"]}


def test_glosses_answer_as_a_stored_vocabulary_does_and_store_nothing(server, family):
    before = server.http.get("/vocabularies").json()
    narrowed = server.predict(family, glosses=[" Book", "FAMILY", "drink", "drink"]).json()
    assert server.http.get("/vocabularies").json() == before
    assert narrowed["gloss"] == "family" and listed(narrowed) == set(LESSON)
    server.http.put("/vocabularies/lesson", json={"glosses": LESSON})
    stored = server.predict(family, vocabulary="lesson").json()
    server.http.delete("/vocabularies/lesson")
    assert narrowed["predictions"] == stored["predictions"]


def test_glosses_narrow_streams_recordings_the_client_and_the_commands(server, family, tmp_path):
    frames = [keypoints_message(frame) for frame in read_keypoint_file(family).frames()]
    with server.stream("glosses=book&glosses=drink") as stream:
        assert "family" not in stream.play(frames)
    with server.stream("glosses=family&glosses=drink") as stream:
        assert stream.play(frames) == ["family"]
    with Client(server.url) as client:
        (caption,) = client.caption(family, glosses=LESSON).captions
    assert caption.gloss == "family" and {each.gloss for each in caption.alternatives} <= set(LESSON)
    (file := tmp_path / "family.json").write_bytes(family)
    flags = [part for gloss in LESSON for part in ("--glosses", gloss)]
    assert listed(json.loads(run("predict", file, "--json", *flags).stdout)) == set(LESSON)


def test_a_narrowed_stream_stays_narrow_when_its_vocabulary_changes(server, family):
    wave = made_up.track()
    server.http.put("/vocabularies/changing", json={"glosses": ["book", "drink"]})
    server.http.post("/vocabularies/changing/examples?gloss=hi", content=keypoint_file(wave)).raise_for_status()
    with server.stream("vocabulary=changing&glosses=hi&glosses=book") as stream:
        server.http.put("/vocabularies/changing", json={"glosses": ["family"]})
        eventually(lambda: server.predict(family, vocabulary="changing").json()["gloss"] == "family")
        assert stream.play(map(keypoints_message, wave.frames())) == ["hi"]
        assert {each["gloss"] for final in stream.of("final") for each in final["alternatives"]} <= {"hi"}
    server.http.delete("/vocabularies/changing")


@pytest.mark.parametrize(
    ("gloss", "advice"),
    [
        ("famly", "Did you mean 'family'?"),
        ("book,drink", "one gloss at a time"),
        ("elephant", "leave out `vocabulary`"),
    ],
)
def test_a_gloss_that_the_vocabulary_lacks_is_refused_with_advice(server, family, gloss, advice):
    answer = server.predict(family, glosses=["book", gloss])
    assert (answer.status_code, answer.json()["error"]["code"]) == (422, "unknown_gloss")
    assert advice in answer.json()["error"]["message"]
    with server.stream(f"vocabulary=wlasl100&glosses={gloss}") as stream:
        assert (stream.first["code"], stream.close_code()) == ("unknown_gloss", 1008)


@pytest.mark.parametrize("route", ["/predict?", "/caption?", "/keypoints?", "/vocabularies/typo/examples?gloss=a&"])
def test_a_misspelled_option_is_named_with_the_nearest(server, family, route):
    server.http.put("/vocabularies/typo", json={"glosses": []})
    answer = server.http.post(f"{route}mirored=true&mirrored=false", content=family)
    server.http.delete("/vocabularies/typo")
    (warning,) = (each for each in answer.json()["warnings"] if each["code"] == "unknown_option")
    assert answer.is_success and "'mirored'" in warning["message"] and "`mirrored`?" in warning["message"]


def test_a_stream_warns_on_ready_and_only_if_there_is_cause(server):
    with server.stream("vocabluary=wlasl100") as stream:
        (warning,) = stream.first["warnings"]
    assert warning["code"] == "unknown_option" and "`vocabulary`?" in warning["message"]
    with server.stream("vocabulary=wlasl100&keypoints=true") as stream:
        assert stream.first["type"] == "ready" and "warnings" not in stream.first
