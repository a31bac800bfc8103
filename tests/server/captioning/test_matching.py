"""What a grammar makes of a stream or a clip."""

from pathlib import Path

import pytest

import signserve
from signserve.library import Library
from tests import made_up
from tests.servers import keypoint_file
from tests.signed import as_file, as_frames, resting, signed
from tests.spelled import spelling, usual_shapes
from tests.stored.made_up_data import sentence

CAFE = {
    "phrases": [{"id": "order", "signs": "want {drink} [please]", "text": "A {drink}."}, "where bathroom", "thank you"],
    "lists": {"drink": ["water", "coffee", "milk", "tea"]},
}


@pytest.fixture(scope="module")
def library(engine):
    return Library(engine)


def heard(library, *parts, grammar=CAFE):
    """The glosses of each match, with no help from the flush at the end."""
    frames, found = as_frames(*parts), []

    def sent():
        yield from frames
        found.append("the end")

    for message in library.stream(sent(), grammar=grammar):
        found.append(message.match and message.match.glosses)
    assert found[-1] == "the end"
    return found[:-1]


def test_a_match_has_its_id_text_slots_and_times(engine, library):
    before, phrase = resting(engine, 2), signed(engine, "want", "coffee")
    result = library.match(as_file(before, phrase, resting(engine, 2)), CAFE, top_k=3)
    match = result.match
    assert (match.id, match.text, match.slots) == ("order", "A coffee.", {"drink": "coffee"})
    assert 2000 < match.start_ms < match.end_ms < 2000 + len(phrase) * 1000 / 15
    assert result.alternatives[0] == match and len(result.alternatives) == 3 and result.reason is None
    assert sum(each.confidence for each in result.alternatives) <= 1.001


def test_phrases_in_a_row_each_end_by_themselves(engine, library):
    pause = resting(engine, 2)
    parts = [signed(engine, "want", "milk"), pause, signed(engine, "where", "bathroom"), signed(engine, "thank you")]
    assert heard(library, *parts, pause) == [["want", "milk"], ["where", "bathroom"], ["thank you"]]


def test_a_learner_who_lowers_the_hands_between_signs_gets_one_phrase(engine, library):
    want, water, please = (signed(engine, gloss) for gloss in ("want", "water", "please"))
    assert heard(library, want, resting(engine, 1.2), water, please, resting(engine, 1)) == [
        ["want", "water", "please"]
    ]


@pytest.mark.parametrize("place", [0, 1, 2])
def test_stray_movement_does_no_harm(engine, library, place):
    parts = [signed(engine, "where"), signed(engine, "bathroom")]
    parts.insert(place, made_up.signing(("circle", 700), fps=15))
    assert [each for each in heard(library, *parts, resting(engine, 3)) if each] == [["where", "bathroom"]]


def test_partials_show_the_words_so_far(engine, library):
    messages = library.stream(as_frames(signed(engine, "want", "tea", "please")), grammar=CAFE, partials=True)
    said = [each.gloss if each.type == "partial" else each.type for each in messages]
    assert said[0] == "want" and "want tea" in said and said[-1] == "match"


def test_a_phrase_that_the_grammar_lacks_or_half_of_one_is_no_match(engine, library):
    for glosses in (["my", "car", "blue"], ["want"], ["want", "dog"]):
        result = library.match(as_file(signed(engine, *glosses)), CAFE)
        assert (result.match, result.reason) == (None, "unsure") and result.alternatives
    assert library.match(as_file(resting(engine, 1)), CAFE).reason == "no_hands"


def test_a_short_list_forces_no_answer(data, library):
    toilet = library.keypoints(data / "lessons/videos/word-49.mp4")
    assert library.match(toilet, {"phrases": ["yes", "no"]}).match is None
    assert library.predict(toilet, glosses=["yes", "no"]).gloss is None
    listed = {"phrases": ["yes", "no", "toilet", "bread"]}
    assert library.match(toilet, listed).alternatives[0].text == "toilet"  # on some CPUs it is more like the letter T
    bread = library.keypoints(data / "lessons/videos/word-09.mp4")
    assert library.match(bread, {"phrases": ["yes", "no"]}).match is None
    assert library.match(bread, listed).match.text == "bread"


def test_signs_a_name_and_a_number_share_a_phrase(data, engine, library):
    grammar = {"phrases": ["name {who} room {number}", "name {who}"], "lists": {"who": ["WILMA", "WILFRED", "FRED"]}}
    name, number = spelling(usual_shapes(data), "WILFRED"), spelling(usual_shapes(data, "ankara"), "475")
    clip = as_file(signed(engine, "name"), name, signed(engine, "room"), number)
    assert library.match(clip, grammar).match.slots == {"who": "WILFRED", "number": "475"}


def test_spelled_takes_a_word_of_no_list(data, engine, library):
    clip = as_file(signed(engine, "name"), spelling(usual_shapes(data), "BOLWY"))
    assert library.match(clip, {"phrases": ["name {spelled}"]}).match.text == "name BOLWY"


def test_glosses_and_hotwords_name_spelled_words(data, engine, library):
    clip = as_file(spelling(usual_shapes(data), "WILFRID"))
    assert library.predict(clip, spelling="only").gloss == "WILFRID"
    for option in ("glosses", "hotwords"):
        assert library.predict(clip, spelling="only", **{option: ["WILFRED", "ANNA"]}).gloss == "WILFRED"
    assert library.predict(clip, spelling="only", hotwords=["ANNA", "BOB"]).gloss == "WILFRID"
    assert library.predict(clip, spelling="only", glosses=["ANNA", "BOB"]).gloss is None
    sign = as_file(signed(engine, "book"))
    assert [each.code for each in library.predict(sign, hotwords=["ANNA"]).warnings] == ["unused_hotwords"]


def test_a_hotword_favours_its_sign_and_rules_out_no_other(library, clip):
    keypoints = library.keypoints(clip)
    first, second = library.predict(keypoints).predictions[:2]
    favoured = library.predict(keypoints, hotwords=[second.gloss]).predictions
    assert {each.gloss: each.confidence for each in favoured}[second.gloss] > second.confidence
    assert library.predict(keypoints, hotwords=["book"]).gloss == first.gloss


def test_unknown_has_alternatives(engine, library):
    (unknown,) = library.caption(as_file(signed(engine, "book")), min_confidence=1, top_k=2).unknown
    assert unknown.alternatives[0].gloss == "book" and len(unknown.alternatives) == 2


def test_a_taught_sign_is_a_word_of_a_grammar(engine, library):
    library.set_vocabulary("grammar-taught", ["where", "bathroom"])
    library.teach("grammar-taught", "Robin Ames", keypoint_file(made_up.track("wave")))
    clip = as_file(signed(engine, "where"), made_up.signing(("wave", 900), ("rest", 300), fps=15))
    result = library.match(clip, {"phrases": ["where (bathroom|robin ames)"]}, vocabulary="grammar-taught")
    assert result.match.glosses == ["where", "robin ames"]


def test_a_sentence_model_matches_too():
    with signserve.load(Path(__file__).parents[2] / "stored/version1/sentence-bundle", "cpu") as own:
        grammar = {"phrases": ["wave tap circle", "wave circle tap", "tap [wave]"]}
        for kinds in (["wave", "circle", "tap"], ["tap", "wave"]):
            assert own.match(keypoint_file(sentence(kinds)), grammar).match.glosses == kinds
        assert own.match(keypoint_file(sentence(["circle", "wave", "circle"])), grammar).match is None
