"""Grammars on every way in: the route, the stream, the Python client, the command and the example."""

import json
import runpy
from pathlib import Path

import pytest

from signserve.client import Client, Configure, SignserveError
from signserve.library import Library
from tests.servers import keypoints_message, run
from tests.signed import as_file, as_frames, resting, signed
from tests.spelled import one_after_another, spelling, usual_shapes

GRAMMAR = {"phrases": ["want {drink}", "family"], "lists": {"drink": ["water", "coffee"]}}
DESK = Path(__file__).parents[3] / "examples/front_desk.py"


@pytest.fixture(scope="module")
def order(engine):
    return signed(engine, "want", "coffee")


def test_the_grammar_is_a_field_or_a_file(server, order):
    file, text = {"file": as_file(order)}, json.dumps(GRAMMAR)
    for parts in ({"files": file, "data": {"grammar": text}}, {"files": {**file, "grammar": text.encode("utf-16")}}):
        answer = server.http.post("/match?top_k=2", **parts).json()
        assert answer["match"]["slots"] == {"drink": "coffee"} and len(answer["alternatives"]) == 2


def test_a_bad_grammar_is_refused_before_the_file_is_read(server):
    def refusal(**parts):
        answer = server.http.post("/match", **parts)
        return answer.status_code, *answer.json()["error"].values()

    status, code, message = refusal(files={"file": b"junk"}, data={"grammar": '{"phrases": ["hello", "want cofee"]}'})
    assert (status, code) == (422, "bad_grammar") and "phrase 2, 'want cofee', at character 6" in message
    assert refusal(files={"file": b"junk"})[:2] == refusal(content=b"junk")[:2] == (422, "no_grammar")
    assert refusal(files={"file": b"junk", "grammar": b" " * (5 << 20)})[:2] == (413, "too_large")


def test_configure_ends_what_is_under_way_and_an_error_changes_nothing(server, engine, order):
    frames = map(keypoints_message, one_after_another(book := signed(engine, "book")[:-9], order, order, book))
    before = server.metric('captions_total{kind="match"}')
    with server.stream("vocabulary=everyday&early_exit=off") as stream:

        def after(part, **changes):
            for _ in part:
                stream.ask(next(frames))
            stream.socket.send(json.dumps({"type": "configure", **changes}))
            return stream.until("configured", "error")

        after(book, grammar=GRAMMAR)
        for bad in ({"grammar": {"phrases": ["("]}}, {"vocabulary": "absent"}, {"glosses": ["book"]}, {"top_k": 1}):
            error = after([], **bad)
            assert (error["type"], error["fatal"], error["request"]) == ("error", False, "configure")
        after(order, hotwords=["water"])
        after(order, grammar=None)
        after(book)
    said = [
        each.get("gloss") or each["match"]["text"] for each in stream.messages if each["type"] in ("final", "match")
    ]
    assert said == ["book", "want coffee", "want coffee", "book"]
    assert server.metric('captions_total{kind="match"}') == before + 2


def test_a_large_grammar_fits_in_a_message(server, order):
    names = [f"{a}{b}{c}{d}" for a in "ABCDEFGH" for b in "AEIOU" for c in "BCDFGHKLMNPRST" for d in range(100)]
    grammar = {"phrases": [*GRAMMAR["phrases"], "name {who}"], "lists": {**GRAMMAR["lists"], "who": names}}
    with Client(server.url) as client:
        assert [each.match.text for each in client.stream(as_frames(order), grammar=grammar)] == ["want coffee"]


def test_a_grammar_that_is_too_costly_to_search_ends_its_stream_with_the_cause(server, data):
    frames = as_frames(spelling(usual_shapes(data), "WILFRED"))
    with Client(server.url) as client, pytest.raises(SignserveError, match="too many ways"):
        list(client.stream(frames, grammar={"phrases": ["[{spelled}]" * 32 + "book"] * 2500}))


def test_the_limits_on_hotwords(server, engine, order):
    assert server.http.post("/predict", params={"hotwords": ["water"] * 3000}, content=as_file(order)).is_success
    with pytest.raises(SignserveError, match="may be 20,000"):
        Library(engine).predict(as_file(order), hotwords=["water"] * 20_001)


def test_the_client_and_the_library_agree(server, engine, clip, order):
    frames = as_frames(order, order)
    frames.insert(len(order), Configure(grammar=None, glosses=["coffee", "want"]))
    with Client(server.url) as client:
        for signs in (client, Library(engine)):
            assert signs.match(clip, GRAMMAR).match.text == "family"
            match, *finals = signs.stream(frames, grammar=GRAMMAR)
            assert (match.match.text, [each.gloss for each in finals]) == ("want coffee", ["want", "coffee"])
            with pytest.raises(SignserveError, match="never closed"):
                list(signs.stream(frames, grammar={"phrases": ["want ("]}))


def test_the_command(tmp_path, clip, order):
    (grammar := tmp_path / "grammar.json").write_text(json.dumps(GRAMMAR))
    (file := tmp_path / "order.json").write_bytes(as_file(order))
    assert run("match", file, "--grammar", grammar).stdout.startswith(f"{file}: want coffee  (want coffee ")
    assert json.loads(run("match", "--camera", clip, "--grammar", grammar, "--json").stdout)["match"]["id"] == "family"


def test_the_front_desk_example(server, engine, data):
    pause = resting(engine, 2)
    name, room = spelling(usual_shapes(data), "GEORGE"), spelling(usual_shapes(data, "ankara"), "47")
    parts = [signed(engine, "hello"), pause, signed(engine, "name"), name, pause, signed(engine, "need", "doctor")]
    with Client(server.url) as client:
        said = runpy.run_path(DESK)["front_desk"](client, as_frames(*parts, pause, signed(engine, "room"), room))
        assert list(said) == [
            "Welcome. What is your name?",
            "You are checked in, GEORGE.",
            "We will help you with: doctor.",
            "Room 47 is down the hall.",
        ]


def test_the_front_desk_asks_when_it_is_unsure(server, engine):
    class Wary(Client):
        def stream(self, frames, **options):
            for message in super().stream(frames, **options):
                is_request = message.match and message.match.id == "request"
                yield message.model_copy(update={"match": None}) if is_request else message

    frames = as_frames(signed(engine, "need", "water"), resting(engine, 2), signed(engine, "yes"))
    with Wary(server.url) as client:
        assert list(runpy.run_path(DESK)["front_desk"](client, frames)) == [
            'Did you mean "I need: water." Sign yes or no.',
            "We will help you with: water.",
        ]
