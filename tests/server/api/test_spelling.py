"""The option `spelling`, on every way in."""

import csv
import json
from pathlib import Path

import pytest

from signserve.bundles.bundle import PRETRAINED
from signserve.client import Client
from signserve.keypoints.track import Track
from tests import made_up
from tests.servers import keypoint_file, keypoints_message, picture_message, run
from tests.spelled import spelling, usual_shapes
from tests.videos import pictures_of


@pytest.fixture(scope="module")
def close_up(data):
    """The word CAGE, with no face in view."""
    return data / "lessons/videos/spelling-02.mp4"


@pytest.fixture(scope="module")
def name(data):
    return spelling(usual_shapes(data), "WILFRED")


def test_a_close_up_is_read_on_the_stream_with_no_advice_to_move_back(server, close_up):
    before = server.metric("spelled_captions_total")
    pictures = list(pictures_of(close_up, 15))
    pictures += pictures[-1:] * 5  # the video is cut as the E is made, and the speller looks ahead
    with server.stream("spelling=only&keypoints=true") as stream:
        assert stream.play(picture_message(n * 1000 / 15, each) for n, each in enumerate(pictures)) == ["CAGE"]
    assert server.metric("spelled_captions_total") == before + 1
    assert stream.first["model"] == "asl-speller" and not stream.of("hint")
    assert [partial["gloss"] for partial in stream.of("partial")] == ["C", "CA", "CAG", "CAGE"]
    assert all(message["spelled"] for message in stream.of("partial") + stream.of("final"))
    assert server.metric('batch_size_count{network="speller_layer"}') > 0


@pytest.mark.parametrize("mode", ["only", "auto"])
def test_a_close_up_is_read_as_a_clip_and_as_a_recording(server, close_up, mode):
    answer = server.predict(close_up, spelling=mode).json()
    assert (answer["gloss"], answer["spelled"], answer["predictions"][0]["spelled"]) == ("CAGE", True, True)
    subtitles = server.http.post("/caption", params={"spelling": mode, "format": "srt"}, content=close_up.read_bytes())
    assert subtitles.text.splitlines()[2] == "CAGE"


def test_the_keypoints_of_a_close_up_can_stand_for_it(server, close_up):
    keypoints = server.http.post("/keypoints", content=close_up.read_bytes()).content
    assert server.predict(keypoints, spelling="only").json()["gloss"] == "CAGE"


def test_a_real_sentence_has_its_signs_and_its_name(server, data):
    options = {"spelling": "auto", "vocabulary": "everyday"}
    answer = server.http.post(
        "/caption", params=options, content=(data / "lessons/videos/sentence-16.mp4").read_bytes()
    )
    assert [(each["gloss"], each["spelled"]) for each in answer.json()["captions"]] == [
        ("hello", False),
        ("LILA", True),
    ]


def test_nothing_is_spelled_unless_asked_and_a_sign_stays_a_sign(server, name, clip):
    with server.stream("vocabulary=everyday") as stream:
        stream.play(map(keypoints_message, name))
    assert not any(message.get("spelled") for message in stream.messages)
    answer = server.predict(clip, spelling="auto").json()
    assert (answer["gloss"], answer["spelled"], answer["model"]) == ("family", False, "asl")


def test_a_clip_with_nothing_spelled_says_why(server):
    nobody = keypoint_file(Track.of(made_up.signing(("rest", 500))))
    assert server.predict(nobody, spelling="digits").json()["reason"] == "no_hands"
    refused = server.predict(nobody, spelling="letters")
    assert refused.status_code == 422 and "'only'" in refused.json()["error"]["message"]


@pytest.mark.slow
def test_the_python_client_and_the_commands_take_it(server, name, close_up, tmp_path):
    (file := tmp_path / "name.json").write_bytes(keypoint_file(Track.of(name)))
    frames = [(n * 1000 / 15, picture) for n, picture in enumerate(pictures_of(close_up, 15))]
    with Client(server.url) as client:
        assert client.predict(file, spelling="auto").spelled
        assert [caption.gloss for caption in client.caption(file, spelling="auto").captions] == ["WILFRED"]
        assert [(each.gloss, each.spelled) for each in client.stream(frames, spelling="only")] == [("CAGE", True)]
    assert json.loads(run("predict", file, "--spelling", "only", "--json").stdout)["gloss"] == "WILFRED"
    assert run("caption", "--camera", close_up, "--spelling", "only").stdout.split() == ["CAGE"]


def test_the_speller_is_described_and_is_no_model_of_signs(server):
    listed = server.http.get("/models").json()
    assert [each["name"] for each in listed["models"]] == ["asl"] and listed["speller"]["name"] == "asl-speller"
    detail = server.http.get("/models/asl-speller").json()
    assert len(detail["glosses"]) == 126 and "Apache-2.0" in detail["licence"] and "unmeasured" in detail["card"]
    assert "--speller" in run("serve", "--model", "asl-speller", "--port", 0).stderr
    assert "--model" in run("serve", "--speller", "asl", "--port", 0).stderr


def test_the_shipped_bundles_are_small():
    def megabytes(folder: Path):
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6

    assert megabytes(PRETRAINED / "asl-speller") <= 2 and megabytes(PRETRAINED) < 16


@pytest.mark.slow
def test_every_number_is_shown_and_its_demonstration_is_read_and_passes(server):
    wrong = []
    for number in map(str, range(100)):
        shown = server.http.get("/demonstration", params={"gloss": number}).raise_for_status().content
        passes = server.http.post("/verify", params={"gloss": number}, content=shown).json()["match"]
        if not passes or server.predict(shown, spelling="digits").json()["gloss"] != number:
            wrong.append(number)
    assert not wrong


@pytest.mark.parametrize("number", ["12", "18", "22", "26", "30"])
def test_a_real_number_is_read_alone_and_by_a_grammar(server, data, number):
    with (data / "lessons/clips.csv").open() as file:
        (name,) = (row["clip"] for row in csv.DictReader(file) if row["glosses"] == number)
    video = (data / f"lessons/videos/{name}.mp4").read_bytes()
    assert server.predict(video, spelling="digits").json()["predictions"][0]["gloss"] == number
    for phrases in (["{number}"], [str(each) for each in range(100)]):
        files = {"file": video, "grammar": json.dumps({"phrases": phrases}).encode()}
        assert server.http.post("/match", files=files).json()["match"]["glosses"] == [number]


def test_a_sign_is_no_number(server, data):
    bread = (data / "lessons/videos/word-09.mp4").read_bytes()
    assert server.predict(bread, spelling="digits").json()["reason"] == "unsure"
    assert not server.http.post("/caption?spelling=digits", content=bread).json()["captions"]
