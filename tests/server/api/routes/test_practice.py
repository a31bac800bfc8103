"""`/verify` and `/demonstration`. The demonstrations are real signs that any clone has."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.accuracy.mistakes import MISTAKES
from signserve.bundles.bundle import PRETRAINED
from signserve.keypoints.track import PARTS
from signserve.practice.figure import figure_of
from signserve.practice.references import REFERENCES, ReferenceShelf
from signserve.recognition.alphabet import CHARACTERS
from signserve.schemas import DemonstrationOptions, VerifyOptions
from tests import made_up
from tests.servers import keypoint_file, read_keypoint_file, serve


def shown(server, gloss, **query):
    return server.http.get("/demonstration", params={"gloss": gloss, **query}).raise_for_status().json()


def track_of(server, gloss):
    return read_keypoint_file(shown(server, gloss))


def verify(server, attempt, gloss, **query):
    content = attempt if isinstance(attempt, bytes) else keypoint_file(attempt)
    return server.http.post("/verify", params={"gloss": gloss, **query}, content=content).json()


def aspects(answer):
    return [note["aspect"] for note in answer["feedback"]]


def test_a_strangers_video_matches_its_sign_and_no_other(server, clip):
    right, wrong = (verify(server, clip.read_bytes(), gloss, vocabulary="everyday") for gloss in (" Family", "book"))
    assert (right["gloss"], right["match"], right["closest"], right["feedback"]) == ("family", True, "family", [])
    assert (wrong["match"], wrong["closest"]) == (False, "family") and wrong["confidence"] < 0.5 < right["confidence"]


def test_a_sign_is_judged_on_its_own(server):
    attempt = track_of(server, "mother")
    queries = [{}, {"vocabulary": "wlasl100"}, {"glosses": ["book"]}]
    answers = [verify(server, attempt, "mom", **query) for query in queries]
    assert {(answer["match"], answer["confidence"]) for answer in answers} == {(True, answers[0]["confidence"])}
    assert [answer["closest"] for answer in answers] == ["mom", "mother", "book"]
    assert verify(server, attempt.unmirrored(), "mother")["match"]
    assert not verify(server, attempt, "mother", min_confidence=1)["match"]


@pytest.mark.parametrize(
    ("aspect", "gloss", "words"),
    [
        ("place", "father", "higher, about level with the forehead"),
        ("handshape", "mother", "straighter"),
        ("hands", "family", "both hands"),
        ("movement", "family", "held still"),
    ],
)
@pytest.mark.parametrize("left_handed", [False, True])
def test_a_mistake_is_named_and_nothing_else_is(server, aspect, gloss, words, left_handed):
    attempt = MISTAKES[aspect](track_of(server, gloss))
    answer = verify(server, attempt.unmirrored() if left_handed else attempt, gloss)
    assert not answer["match"] and aspects(answer) == [aspect] and words in answer["feedback"][0]["message"]


@pytest.mark.parametrize(("made", "asked"), [("want", "don't want"), ("mother", "water"), ("brother", "sister")])
def test_a_sign_that_fits_clearly_better_fails_the_attempt_and_is_named(server, made, asked):
    for query in ({}, {"glosses": [asked]}):
        answer = verify(server, track_of(server, made), asked, **query)
        assert (answer["match"], answer["rival"], answer["reason"]) == (False, made, None)
    assert verify(server, track_of(server, made), made)["rival"] is None


def test_a_sign_that_is_made_in_the_air_may_be_made_lower(server):
    attempt = track_of(server, "yes")
    attempt.points[:, [16, *range(PARTS["right_hand"].start, PARTS["right_hand"].stop)], 1] += 0.1  # to the chest
    assert verify(server, attempt, "yes")["match"]


def test_an_attempt_that_is_like_no_sign_gets_no_advice(server):
    answer = verify(server, made_up.track("tap"), "family")
    assert (answer["match"], answer["reason"], answer["rival"], answer["feedback"]) == (False, "unsure", None, [])


def test_a_second_hand_in_a_one_handed_sign(server):
    attempt = track_of(server, "mother")
    both = np.where(np.isnan(attempt.points), attempt.unmirrored().points, attempt.points)
    both[:, [13, 15]] = attempt.unmirrored().points[:, [13, 15]]
    assert "one hand" in verify(server, replace(attempt, points=both), "mother")["feedback"][0]["message"]


def test_a_word_with_a_one_handed_way_is_never_said_to_need_two(server):
    assert "hands" not in aspects(verify(server, MISTAKES["movement"](track_of(server, "thank you")), "thank you"))


def test_a_model_with_no_references_still_judges(server, tmp_path):
    attempt = track_of(server, "father")
    folder = shutil.copytree(PRETRAINED / "asl", tmp_path / "bundle", ignore=shutil.ignore_patterns(REFERENCES))
    manifest = json.loads((folder / "manifest.json").read_bytes())
    del manifest["checksums"][REFERENCES]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with serve("--model", folder) as first:
        assert [verify(first, attempt, gloss)["match"] for gloss in ("father", "book")] == [True, False]
        assert first.http.get("/demonstration?gloss=father").status_code == 404


def test_nothing_to_judge_and_nothing_to_look_for(server):
    resting = verify(server, made_up.track("rest"), "book", vocabluary="everyday")
    assert (resting["match"], resting["closest"], resting["reason"], aspects(resting)) == (
        False,
        None,
        "no_hands",
        ["hands"],
    )
    assert "`vocabulary`" in resting["warnings"][0]["message"]
    assert "Did you mean 'mother'" in verify(server, b"unread", "mothre")["error"]["message"]
    codes = [
        verify(server, b"", *each[:1], **each[1])["error"]["code"] for each in [("", {}), ("é", {"spelling": "only"})]
    ]
    assert codes == ["bad_gloss", "bad_gloss"] and verify(server, b"", "book")["error"]["code"] == "empty_file"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40)
@given(st.sampled_from(["family", "mother", "chair", "J"]), st.integers(1, 40), st.floats(0, 1), st.randoms())
def test_any_scrap_of_a_sign_gets_an_answer(engine, gloss, length, lost, rng):
    whole = read_keypoint_file(engine.demonstrate(DemonstrationOptions(gloss="family"), readable=()).run().encode())
    start = rng.randrange(len(whole.t_ms))
    track = whole.between(whole.t_ms[start], whole.t_ms[start] + 40 * (length - 1))
    for points in track.points:
        for part in (PARTS["left_hand"], PARTS["right_hand"], slice(0, 11), slice(13, 17)):
            points[part] = np.nan if rng.random() < lost else points[part]
    answer = engine.verify(io.BytesIO(keypoint_file(track)), VerifyOptions(gloss=gloss)).run()
    assert 0 <= answer.confidence <= 1 and not (answer.match and answer.feedback)


def test_letters_and_spelled_words(server, data):
    assert verify(server, track_of(server, "L"), "l") | {"timings_ms": None, "confidence": None} == {
        **{"gloss": "L", "match": True, "closest": "L", "rival": None, "feedback": [], "reason": None, "spelled": True},
        **{"model": "asl-speller", "timings_ms": None, "confidence": None},
    }
    assert verify(server, track_of(server, "B"), "L")["feedback"][0]["message"] == "The L looked like B."
    assert aspects(verify(server, track_of(server, "I"), "J")) == ["movement"]
    assert verify(server, track_of(server, "5"), "5")["match"]
    name = (data / "lessons/videos/sentence-16.mp4").read_bytes()  # hello L-I-L-A
    assert [verify(server, name, each, spelling="auto")["match"] for each in ("Lila", "LOLA", "LIL")] == [
        True,
        False,
        False,
    ]


def test_a_taught_sign_is_shown_and_judged(tmp_path):
    examples = [made_up.track("wave", length) for length in (900, 1000, 1100)]
    with serve("--data-dir", tmp_path, "--api-key", "sesame") as server:
        server.http.headers["Authorization"] = "Bearer sesame"
        server.http.put("/vocabularies/mine", json={"glosses": []})
        for example in examples:
            server.http.post("/vocabularies/mine/examples?gloss=Zoë", content=keypoint_file(example))
        example = shown(server, "zoë", vocabulary="mine")
        assert example["description"].endswith("moving from side to side.") and example["also"] == []
        assert example["gloss"] == "Zoë" and len(example["frames"]) in [len(each.t_ms) for each in examples]
        server.http.post("/vocabularies/mine/examples?gloss=book", content=keypoint_file(made_up.track("circle")))
        assert shown(server, "book", vocabulary="mine") != shown(server, "book")

        server.http.headers["Authorization"] = f"Bearer {server.http.post('/tokens').json()['token']}"
        refused = server.http.get("/demonstration", params={"gloss": "zoë", "vocabulary": "mine"})
        assert (refused.status_code, refused.json()["error"]["code"]) == (403, "needs_key")
        assert shown(server, "book", vocabulary="mine") == shown(server, "book")
        attempt = made_up.track("wave", 1300, fps=20)
        assert verify(server, attempt, "zoë", vocabulary="mine")["match"]
        assert not verify(server, made_up.track("tap"), "zoë", vocabulary="mine")["match"]
        assert verify(server, attempt, "family", vocabulary="mine")["rival"] == "Zoë"
        for aspect in ("place", "movement"):
            assert aspects(verify(server, MISTAKES[aspect](attempt), "Zoë", vocabulary="mine")) == [aspect]
        del server.http.headers["Authorization"]
        assert (
            server.http.get("/demonstration?gloss=book").status_code == server.http.post("/verify").status_code == 401
        )


def test_a_site_that_points_its_name_at_loopback_gets_no_taught_example(server):
    server.http.put("/vocabularies/private", json={"glosses": []})
    server.http.post("/vocabularies/private/examples?gloss=Robin", content=keypoint_file(made_up.track()))
    answer = server.http.get("/demonstration?gloss=Robin&vocabulary=private", headers={"Host": "other.example"})
    assert server.http.delete("/vocabularies/private").is_success and answer.status_code == 403


@pytest.mark.parametrize(("gloss", "cause"), [("mothre", "Did you mean"), ("two", "too few people")])
def test_no_demonstration(server, gloss, cause):
    answer = server.http.get("/demonstration", params={"gloss": gloss})
    assert (answer.status_code, answer.json()["error"]["code"]) == (404, "no_demonstration") and cause in answer.text


@pytest.mark.parametrize(
    ("gloss", "also", "words"),
    [
        ("mistake", ["wrong", "accident"], "chin"),
        ("mother", ["mom", "mum", "mommy"], "fingers spread, at the chin"),
        ("N", [], "thumb under two fingers"),
        ("47", [], "First 4"),
    ],
)
def test_a_demonstration_has_the_words_and_the_description_of_what_it_shows(server, gloss, also, words):
    document = shown(server, gloss)
    assert document["also"] == also and words in document["description"]


def test_the_thumb_is_under_the_fingers_or_over_them_and_the_palm_faces_the_right_way(server):
    def depths(letter):
        track = track_of(server, letter)
        return track.points[len(track.t_ms) // 2, PARTS["right_hand"], 2]

    assert [depths(letter)[3] > depths(letter)[7] for letter in "MNTSAE"] == [True] * 3 + [False] * 3
    assert [depths(letter)[19] > depths(letter)[0] for letter in "GHUV"] == [True, True, False, False]


@pytest.mark.slow
def test_no_demonstration_has_a_hand_that_flickers_or_leaves_the_picture(engine):
    shelf, faults = ReferenceShelf(), []
    model, speller = engine.models.get(), engine.models.speller
    places = [(model, n) for n in range(len(model.manifest.classes))] + [(speller, n) for n in range(126)]
    for owner, number in places:
        if (reference := shelf.get(owner, number)) is None:
            continue
        points = figure_of(reference).points[..., :2]
        for hand in (points[:, PARTS["left_hand"]], points[:, PARTS["right_hand"]]):
            if len(up := np.flatnonzero(np.isfinite(hand[:, 0, 0]))):
                is_steady = len(up) == np.ptp(up) + 1 and (hand[up[[0, -1]], 9, 1] > 0.42 + 0.25).all()  # from the lap
                faults += [] if is_steady and (np.abs(hand[up] - 0.5) < 0.5).all() else [(owner.manifest.name, number)]
    assert not faults
    (ghostly,) = filter(None, (shelf.get(model, number) for number in model.classes_of("and")))
    assert np.isnan(figure_of(ghostly).points[:, PARTS["left_hand"]]).all()


@pytest.mark.slow
def test_the_demonstrations_are_small_natural_and_recognised(server):
    assert sum(path.stat().st_size for path in PRETRAINED.glob(f"*/{REFERENCES}")) < 2e6
    everyday = server.http.get("/vocabularies/everyday").json()["glosses"]
    hits = []
    for gloss in [*CHARACTERS, *everyday[::4]]:
        if not (answer := server.http.get("/demonstration", params={"gloss": gloss})).is_success:
            continue
        document = json.loads(answer.content)
        assert ("Non-commercial" in document["licence"]) != document["spelled"]
        hands = np.array([frame["right_hand"] for frame in document["frames"] if frame["right_hand"]])
        assert 0.03 < np.median(np.ptp(hands, axis=1).max(1)) < 0.3  # of a picture in which the shoulders are 0.3
        spelling = "off" if not document["spelled"] else "digits" if gloss.isdecimal() else "only"
        found = server.predict(answer.content, vocabulary="everyday", spelling=spelling).json()
        hits.append(gloss in (found["gloss"], *found["also"]))
    assert len(hits) > 165 and all(hits[: len(CHARACTERS)]) and np.mean(hits) >= 0.95
