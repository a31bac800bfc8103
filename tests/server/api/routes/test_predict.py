import json

import cv2
import numpy as np
import pytest

from tests import made_up
from tests.servers import keypoint_file, read_keypoint_file, serve
from tests.videos import empty_room, encode, frames_of, pictures_of


def without_timings(response):
    return {key: value for key, value in response.raise_for_status().json().items() if key != "timings_ms"}


def test_a_clip_is_recognised(server, clip):
    answer = server.predict(clip, top_k=3).json()
    assert (answer["gloss"], answer["model"], answer["reason"]) == ("family", "asl", None)
    confidences = [guess["confidence"] for guess in answer["predictions"]]
    assert len(confidences) == 3 and confidences == sorted(confidences, reverse=True) and sum(confidences) <= 1.001
    assert 0 <= answer["start_ms"] < answer["end_ms"] and answer["timings_ms"].keys() == {
        "decode",
        "track",
        "recognize",
    }


def test_a_form_a_raw_body_and_the_clips_keypoints_get_one_answer(server, clip):
    raw = without_timings(server.predict(clip))
    form = server.http.post("/predict?vocabulary=wlasl100", files={"file": ("x.json", clip.read_bytes(), "text/html")})
    assert without_timings(form) == raw
    again = server.predict(server.http.post("/keypoints", content=clip.read_bytes()).content).json()
    assert again["gloss"] == raw["gloss"]
    assert again["predictions"][0]["confidence"] == pytest.approx(raw["predictions"][0]["confidence"], abs=0.002)


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p[:, ::-1],
        lambda p: np.pad(p, ((200, 200), (0, 0), (0, 0))),
        lambda p: np.pad(p, ((120, 0), (0, 600), (0, 0))),
        lambda p: p[: len(p) * 4 // 5],
    ],
    ids=["left-handed", "portrait", "off centre", "seated"],
)
def test_other_framings_give_the_same_gloss(server, clip, change):
    assert server.predict(encode([change(p) for p in pictures_of(clip, 15)], 15)).json()["gloss"] == "family"


def test_4k(server, clip):
    pictures = [cv2.resize(p, (2160 * p.shape[1] // len(p), 2160)) for p in pictures_of(clip, 10)]
    assert server.predict(encode(pictures, 10)).json()["gloss"] == "family"


@pytest.mark.parametrize(
    "steps_ms", [[100], [67], [33], [17], [20, 40, 110, 33]], ids=["10", "15", "30", "60", "varying"]
)
@pytest.mark.slow
def test_any_frame_rate_gives_the_same_gloss_and_times(server, clip, steps_ms):
    frames, usual = frames_of(clip), server.predict(clip).json()
    times = [t for t in np.cumsum([0, *steps_ms * 300]).tolist() if t <= frames[-1].t_ms]
    pictures = [min(frames, key=lambda frame: abs(frame.t_ms - t)).pixels for t in times]
    answer = server.predict(encode(pictures, container="matroska", times_ms=times)).json()
    assert answer["predictions"][0]["gloss"] == "family" and answer["predictions"][0]["confidence"] > 0.7
    assert (answer["start_ms"], answer["end_ms"]) == pytest.approx((usual["start_ms"], usual["end_ms"]), abs=200)


def test_a_sign_outside_the_vocabulary_is_declined(server, clip):
    server.http.put("/vocabularies/others", json={"glosses": ["book", "drink", "walk", "computer"]})
    assert server.predict(clip, vocabulary="others").json()["reason"] == "unsure"
    assert server.http.post("/caption?vocabulary=others", content=clip.read_bytes()).json()["captions"] == []
    server.http.delete("/vocabularies/others")


@pytest.mark.parametrize("route", ["/predict", "/caption"])
def test_pose_files_are_read_or_refused_by_name(server, data, route):
    answers = [server.http.post(route, content=path.read_bytes()) for path in (data / "formats").glob("*.pose")]
    refusals = [answer.json()["error"] for answer in answers if not answer.is_success]
    assert len(refusals) < len(answers) - 1 and all(each["code"] == "unsupported_layout" for each in refusals)


def test_mirrored_puts_the_sides_right(server):
    track = made_up.track()
    selfie = server.http.post("/keypoints?mirrored=true", content=keypoint_file(track.unmirrored())).json()
    np.testing.assert_allclose(read_keypoint_file(selfie).points, track.points, atol=1e-4)


def test_declining(server, clip):
    nobody, resting = (server.predict(encode(each)).json() for each in (empty_room(), pictures_of(clip, 1)[:1] * 8))
    assert (nobody["gloss"], nobody["reason"], nobody["predictions"]) == (None, "no_person", [])
    assert (resting["gloss"], resting["reason"]) == (None, "no_hands")
    unsure = server.predict(keypoint_file(made_up.track("circle")), min_confidence=1).json()
    assert (unsure["gloss"], unsure["reason"], len(unsure["predictions"])) == (None, "unsure", 5)


def test_a_request_chooses_its_exits(server, clip, model):
    keypoints = server.http.post("/keypoints", content=clip.read_bytes()).content
    layers = [
        server.predict(keypoints, early_exit=mode).json()["exit_layer"] for mode in ("confidence", "patience", "off")
    ]
    assert layers == [1, 2, model.depth]


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "code"),
    [
        ("POST", "/predict", {}, 400, "empty_file"),
        ("POST", "/predict", {"content": b"<html>"}, 415, "unsupported_media"),
        ("POST", "/predict", {"content": b"[" * 100_000}, 422, "bad_json"),
        ("POST", "/keypoints", {"content": b"{}"}, 422, "bad_keypoints"),
        ("POST", "/predict", {"files": {"video": b"x"}}, 400, "no_file"),
        ("POST", "/predict", {"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "bad_request"),
        ("POST", "/predict?top_k=0", {}, 422, "bad_request"),
        ("POST", "/predict?min_confidence=nan", {}, 422, "bad_request"),
        ("POST", "/predict?early_exit=soon", {}, 422, "bad_request"),
        ("POST", "/predict?model=other", {}, 404, "unknown_model"),
        ("POST", "/predict?vocabulary=other", {}, 404, "unknown_vocabulary"),
        ("POST", "/predict", {"headers": {"origin": "http://other.example"}}, 403, "forbidden_origin"),
        ("GET", "/predict", {}, 405, "method_not_allowed"),
        ("GET", "/nothing", {}, 404, "not_found"),
    ],
)
def test_every_error_has_the_one_shape(server, method, path, options, status, code):
    response = server.http.request(method, path, **options)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
    assert response.json()["error"]["message"] and server.http.get("/healthz").is_success


def test_limits_and_allowed_origins_are_settings():
    flags = ["--max-upload-bytes", 200_000, "--max-json-bytes", 100_000, "--max-clip-seconds", 1]
    with serve(*flags, "--allow-origin", "http://app.example") as server:
        refusals = [
            server.predict(bytes(200_001)),
            server.http.post("/predict", content=iter([bytes(150_000)] * 2)),  # with no length announced
            server.predict(json.dumps([0] * 40_000).encode()),
            server.predict(encode(empty_room(40))),
            server.predict(keypoint_file(made_up.track(fps=10))),
        ]
        assert [(r.status_code, r.json()["error"]["code"]) for r in refusals] == [(413, "too_large")] * 3 + [
            (413, "too_long")
        ] * 2
        allowed = server.http.post("/predict", content=encode(empty_room()), headers={"origin": "http://app.example"})
        assert allowed.is_success and allowed.headers["access-control-allow-origin"] == "http://app.example"


def test_models(server):
    (summary,) = server.http.get("/models").json()["models"]
    assert (summary["name"], summary["input"], summary["language"]) == ("asl", "keypoints", "ase")
    assert {"wlasl100", "wlasl300", "wlasl1000"} <= set(summary["vocabularies"])
    detail = server.http.get("/models/asl").json()
    assert detail["glosses"][0] == "book" and "interpreter" in detail["card"]


def test_metrics_count_a_request_and_hold_no_user_text(server):
    series = [
        'requests_total{route="/predict",status="200"}',
        "model_exits_total",
        'stage_duration_seconds_count{stage="recognize"}',
    ]
    before = [server.metric(name) for name in series]
    server.predict(keypoint_file(made_up.track()))
    assert [server.metric(name) for name in series] == [count + 1 for count in before]
    server.http.get("/vocabularies/private-words")
    server.http.get("/private-words")
    assert "private-words" not in server.http.get("/metrics").text
