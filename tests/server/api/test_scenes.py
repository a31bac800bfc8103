"""Real clips, put where people really film: beside others, in the dark, badly framed."""

import cv2
import numpy as np
import pytest

from tests.servers import picture_message, run
from tests.videos import encode, pictures_of

FPS = 15


def fitted(path, width=400, height=360):
    """The middle of each picture."""
    pictures = [cv2.resize(p, (p.shape[1] * 360 // len(p), 360)) for p in pictures_of(path, FPS)]
    left = (pictures[0].shape[1] - 400) // 2
    return [cv2.resize(p[:, left : left + 400], (width, height), interpolation=cv2.INTER_AREA) for p in pictures]


@pytest.fixture(scope="module")
def signer(clip):
    return fitted(clip)


@pytest.fixture(scope="module")
def other(other_clip):
    return fitted(other_clip)


def with_listener(picture, listener):
    return np.hstack([cv2.resize(listener[:240, 80:320], (360, 360)), picture])


def in_a_grid(picture, listener):
    rows = [[listener] * 3, [listener, listener, picture]]
    return np.vstack([np.hstack(row) for row in rows])


def in_a_corner(picture, listener):
    scene = np.pad(cv2.resize(listener, (800, 720)), ((0, 0), (200, 280), (0, 0)), "edge")
    scene[470:710, 1000:1266] = cv2.resize(picture, (266, 240), interpolation=cv2.INTER_AREA)
    return scene


@pytest.fixture(scope="module")
def dialogue(signer, other):
    """The one on the left signs "family", and then the one on the right "walk"."""
    return [np.hstack([p, other[0]]) for p in signer] + [np.hstack([signer[-1], p]) for p in other]


def captions(server, content, **query):
    answer = server.http.post("/caption", params={"vocabulary": "wlasl100", **query}, content=content)
    return [caption["gloss"] for caption in answer.raise_for_status().json()["captions"]]


def streamed(server, pictures, query=""):
    with server.stream(f"vocabulary=wlasl100&{query}") as stream:
        glosses = stream.play(picture_message(n * 1000 / FPS, p) for n, p in enumerate(pictures))
    return glosses, [hint["code"] for hint in stream.of("hint")]


def codes(answer):
    return [warning["code"] for warning in answer.get("warnings", [])]


@pytest.mark.parametrize("scene", [with_listener, in_a_grid, in_a_corner])
@pytest.mark.slow
def test_whoever_signs_is_followed(server, signer, other, scene):
    pictures = [scene(picture, other[0]) for picture in signer]
    answer = server.predict(encode(pictures, FPS)).json()
    assert (answer["gloss"], codes(answer)) == ("family", ["several_people"])
    assert streamed(server, pictures) == (["family"], ["several_people"])


def test_one_person_gets_no_warning(server, clip):
    assert "warnings" not in server.predict(clip).json()


def test_the_turn_passes_in_a_video_and_in_its_keypoints(server, dialogue):
    video = encode(dialogue, FPS)
    keypoints = server.http.post("/keypoints", content=video)
    assert captions(server, video) == captions(server, keypoints.content) == ["family", "walk"]
    for frame in keypoints.json()["frames"]:
        on_the_left = frame["pose"][0][0] < 0.5
        hands = filter(None, (frame["left_hand"], frame["right_hand"]))
        assert all((hand[0][0] < 0.5) == on_the_left for hand in hands)


@pytest.mark.parametrize(("region", "gloss"), [("0,0,0.5,1", "family"), ("0.5,0,1,1", "walk")])
@pytest.mark.slow
def test_a_region_chooses_the_signer(server, dialogue, region, gloss):
    video = encode(dialogue, FPS)
    answer = server.predict(video, region=region).json()
    assert (answer["gloss"], codes(answer)) == (gloss, [])
    assert streamed(server, dialogue, f"region={region}") == ([gloss], [])
    assert captions(server, server.http.post("/keypoints", content=video).content, region=region) == [gloss]


def test_keypoints_from_a_region_are_in_fractions_of_the_whole_picture(server, signer):
    video = encode([np.pad(picture, ((40, 0), (400, 0), (0, 0))) for picture in signer], FPS)
    whole, part = (
        server.http.post("/keypoints", params=query, content=video).json() for query in ({}, {"region": ".5,.1,1,1"})
    )
    assert (part["width"], part["height"]) == (800, 400)
    shoulders = [np.array(each["frames"][0]["pose"])[11:13, :2] for each in (whole, part)]
    np.testing.assert_allclose(*shoulders, atol=0.02)


@pytest.mark.parametrize("region", ["0,0,1", "0,0,640,480", "0.5,0,0.5,1", "nan,0,1,1", "left"])
def test_a_bad_region_is_explained(server, clip, region):
    assert "left,top,right,bottom" in server.predict(clip, region=region).json()["error"]["message"]


def test_the_commands_take_a_region(dialogue, tmp_path):
    (video := tmp_path / "two.mp4").write_bytes(encode(dialogue, FPS))
    assert ": walk " in run("predict", video, "--vocabulary", "wlasl100", "--region", "0.5,0,1,1").stdout
    assert "left,top,right,bottom" in run("predict", video, "--region", "1,2").stderr


def test_a_dark_room_gives_the_same_gloss_and_a_hint(server, signer):
    noise = np.random.default_rng(0)
    dark = [np.clip(0.13 * p + noise.normal(0, 1.5, p.shape), 0, 255).astype(np.uint8) for p in signer]
    assert streamed(server, dark) == (["family"], ["too_dark"])


def test_a_black_wall_behind_a_lit_signer_is_not_too_dark(server, data):
    pictures = pictures_of(data / "wlasl/videos/07069.mp4", FPS)
    assert np.mean(pictures[0]) < 35 and streamed(server, pictures * 2)[1] == []


def test_with_the_head_out_of_the_picture_there_is_a_reason_and_no_gloss(server, data):
    path = data / "awkward/head_out/26713-hat.mp4"
    for content in (path.read_bytes(), server.http.post("/keypoints", content=path.read_bytes()).content):
        answer = server.predict(content).json()
        assert (answer["gloss"], answer["reason"], codes(answer)) == (None, "no_person", ["too_close"])
    assert streamed(server, pictures_of(path, FPS)) == ([], ["too_close"])


def test_a_gloved_hand_that_is_not_found_is_said(server, data):
    path = data / "awkward/gloves/65187-bird.mp4"
    assert codes(server.predict(path).json()) == ["hand_not_found"]
    assert streamed(server, pictures_of(path, FPS))[1][0] == "hand_not_found"


@pytest.mark.parametrize("slowness", [2, 3])
def test_a_slow_learner_gets_one_caption(server, signer, slowness):
    assert captions(server, encode([picture for picture in signer for _ in range(slowness)], FPS)) == ["family"]
