import json

import numpy as np
import pytest
from pympi import Eaf

from signserve.captioning.subtitles import write
from signserve.keypoints.sign import find_sign
from signserve.practice.animation import as_track
from signserve.protocol import CaptionMessage
from signserve.schemas import Transcript
from signserve_training.data.stitching import stitch
from tests.servers import keypoint_file, keypoints_message, read_keypoint_file, run
from tests.videos import empty_room, encode, pictures_of


def caption(server, content, **query):
    return server.http.post("/caption", params={"vocabulary": "wlasl100", **query}, content=content)


@pytest.fixture(scope="module")
def twice(clip):
    return encode(pictures_of(clip, 15) * 2, 15)


@pytest.fixture(scope="module")
def sentence(server, clip, other_clip):
    """Three signs with no pause between them."""
    one, other = (
        find_sign(read_keypoint_file(server.http.post("/keypoints", content=c.read_bytes()).json()))
        for c in (clip, other_clip)
    )
    return as_track(stitch([one, other, one], 15, np.random.default_rng(0), pauses=0).skeletons, 15)


def test_a_sign_made_twice_gives_two_captions(server, twice):
    answer = caption(server, twice).json()
    assert answer["model"] == "asl" and [(c["index"], c["gloss"]) for c in answer["captions"]] == [
        (0, "family"),
        (1, "family"),
    ]


def test_signs_with_no_pause_get_the_same_captions_streamed_and_whole(server, sentence):
    with server.stream() as stream:
        assert stream.play(map(keypoints_message, sentence.frames())) == ["family", "walk", "family"]
        assert caption(server, keypoint_file(sentence)).json()["captions"] == stream.of("final")


def test_text_has_a_line_for_each_phrase(server, sentence, tmp_path):
    document = json.loads(keypoint_file(sentence))
    frames = document["frames"] + document["frames"][-1:] * 30 + document["frames"]
    document["frames"] = [frame | {"t_ms": number * 1000 / 15} for number, frame in enumerate(frames)]
    (file := tmp_path / "in.json").write_text(json.dumps(document))
    answer = caption(server, file.read_bytes(), format="txt")
    assert answer.text == "family walk family\n" * 2 and answer.headers["content-type"] == "text/plain; charset=utf-8"
    assert run("caption", file, "-o", tmp_path / "out.txt", "--vocabulary", "wlasl100").returncode == 0
    assert (tmp_path / "out.txt").read_text() == answer.text


def test_taught_signs_are_told_apart_with_no_pause_too(server, sentence, videos):
    server.http.put("/vocabularies/fluent", json={"glosses": ["walk", "book", "drink"]})
    for video in videos["train"]["family"][:3]:
        server.http.post("/vocabularies/fluent/examples?gloss=familia", content=video.read_bytes()).raise_for_status()
    captions = caption(server, keypoint_file(sentence), vocabulary="fluent").json()["captions"]
    server.http.delete("/vocabularies/fluent")
    assert [each["gloss"] for each in captions] == ["familia", "walk", "familia"]


def test_progress_and_the_command_line(server, twice, tmp_path):
    *progress, last = map(json.loads, caption(server, twice, progress=True, format="srt").text.splitlines())
    shares = [line["progress"] for line in progress]
    assert len(shares) > 1 and shares == sorted(shares) and len(last["captions"]) == 2
    (tmp_path / "in.mp4").write_bytes(twice)
    assert run("caption", tmp_path / "in.mp4", "-o", tmp_path / "out.srt", "--vocabulary", "wlasl100").returncode == 0
    assert (tmp_path / "out.srt").read_text() == last["text"] == caption(server, twice, format="srt").text


def test_an_empty_room_and_a_bad_file(server):
    assert caption(server, encode(empty_room()), format="vtt").text == "WEBVTT\n"
    assert [caption(server, b"<html>", progress=each).status_code for each in (False, True)] == [415, 415]


def transcript(*timed):
    fixed = {"type": "final", "confidence": 1, "alternatives": [], "exit_layer": 1}
    captions = [CaptionMessage(index=n, gloss=g, start_ms=a, end_ms=b, **fixed) for n, (g, a, b) in enumerate(timed)]
    return Transcript(model="asl", captions=captions)


def test_a_character_that_xml_cannot_hold_leaves_an_elan_file_well_formed(tmp_path):
    (tmp_path / "a.eaf").write_text(write(transcript(("a\ufffeb", 0, 300)), "eaf"), encoding="utf-8")
    assert Eaf(str(tmp_path / "a.eaf")).get_annotation_data_for_tier("gloss") == [(0, 300, "a\ufffdb")]


def test_each_format_keeps_a_gloss_as_text(tmp_path):
    awkward = transcript(("<b>&", -20, 300), ("-->", 500, 900), ("你好", 3_661_000.4, 3_663_000))
    assert write(awkward, "vtt") == (
        "WEBVTT\n\n1\n00:00:00.000 --> 00:00:00.500\n&lt;b&gt;&amp;\n\n2\n00:00:00.500 --> 00:00:01.500\n--&gt;\n\n"
        "3\n01:01:01.000 --> 01:01:03.000\n你好\n"
    )
    srt = write(awkward, "srt")
    assert (
        srt.count("-->") == 3
        and "<b>" not in srt
        and srt.replace("\u2060", "").startswith("1\n00:00:00,000 --> 00:00:00,500\n<b>&\n")
    )
    (tmp_path / "a.eaf").write_text(write(awkward, "eaf"), encoding="utf-8")
    read = Eaf(str(tmp_path / "a.eaf")).get_annotation_data_for_tier("gloss")
    assert read == [(0, 300, "<b>&"), (500, 900, "-->"), (3_661_000, 3_663_000, "你好")]
