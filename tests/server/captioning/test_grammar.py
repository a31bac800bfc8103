"""A grammar's syntax, its faults and its limits."""

import json
from itertools import islice

import pytest

from signserve.captioning.grammar.compiler import GrammarCache
from signserve.captioning.grammar.lexicon import FIRST_SIGN, spelled_units
from signserve.errors import SignserveError
from signserve.grammars import MAX_ENTRIES, MAX_GRAMMAR_BYTES, MAX_PHRASES
from signserve.runtime.steps import run_steps


@pytest.fixture(scope="module")
def compiled(engine):
    model, cache = engine.models.get(), GrammarCache()

    def compile_(*phrases, content=None, signs=model.manifest.vocabularies["everyday"], **lists):
        content = json.dumps({"phrases": phrases, "lists": lists}).encode() if content is None else content
        return run_steps(cache.compile(content, model, model.scorer(signs)))

    return compile_


class Signed(str):
    """A word in capitals that is not spelled."""


def read(grammar, *words):
    """Each word as the grammar writes it, with its slot; or None if the grammar lacks the sentence."""
    spelled = {word: spelled_units(word) for word in words if not isinstance(word, Signed)}
    units = "".join(spelled.get(word) or chr(FIRST_SIGN + grammar.signs.index(word)) for word in words)
    arcs = grammar.graph.arcs(grammar.graph.start)
    for unit in map(ord, units):
        if unit not in arcs.units:
            return None
        arcs = grammar.graph.arcs(arcs.states[arcs.units.tolist().index(unit)])
    if not arcs.phrases:
        return None
    reading = grammar.graph.read(arcs.phrases[0], units, [0] * len(units))
    return [(word.text, slot) if slot else word.text for word, slot in zip(reading.words, reading.slots, strict=True)]


def test_a_capital_i_is_the_pronoun_or_the_letter_and_other_capitals_are_spelled(compiled):
    phrase, listed = compiled("I want"), compiled("{who} want", who=["I", "ME"])
    for grammar, first in ((phrase, "I"), (listed, ("I", "who"))):
        assert read(grammar, "I", "want") == read(grammar, Signed("I"), "want") == [first, "want"]
    assert sorted(listed.signs) == ["I", "want"]
    assert compiled("I want", signs=["want"]).signs == ["want"]


def test_plain_words_name_the_signs_that_the_model_has(compiled):
    assert compiled("hello thank you me she", "hi thanks i he").signs == ["hello", "thank you", "me", "she"]


def test_choices_options_and_slots(compiled):
    grammar = compiled("[my] (name|friend) {who}", "want {number} {thing:food}", who=["ANNA"], thing=["ice cream"])
    assert read(grammar, "my", "name", "ANNA") == ["my", "name", ("ANNA", "who")]
    assert read(grammar, "friend", "ANNA") == ["friend", ("ANNA", "who")]
    assert read(grammar, "want", "100", "ice cream") == ["want", ("100", "number"), ("ice cream", "food")]
    assert read(grammar, "name", "ANA") is read(grammar, "my", "name") is read(grammar, "want", "ice cream") is None


def test_spelled_is_any_word_of_letters(compiled):
    grammar = compiled("name {spelled}")
    assert read(grammar, "name", "ZZQX") == ["name", ("ZZQX", "spelled")] and read(grammar, "name", "12") is None


def test_the_longest_gloss_wins_and_any_word_of_a_sign_names_it(compiled):
    assert compiled("thank you you", "Mom", "mother").signs == ["thank you", "you", "Mom"]


def test_a_name_keeps_its_accents_and_marks_and_is_spelled_without(compiled):
    grammar = compiled("{who}", who=["JOSÉ", "O'NEIL", "MARY-JO SMITH", 42])
    assert read(grammar, "JOSE") == [("JOSÉ", "who")] and read(grammar, "ONEIL") == [("O'NEIL", "who")]
    assert read(grammar, "MARYJO", "SMITH") == [("MARY-JO", "who"), ("SMITH", "who")]
    assert read(grammar, "42") == [("42", "who")]


def test_a_grammar_is_never_written_out(compiled):
    grammar = compiled("(book|drink|{n}) " * 30, n=list(range(1000)))
    assert len(read(grammar, *["book", "999"] * 15)) == 30


@pytest.mark.parametrize(
    ("phrase", "fault"),
    [
        ("me want (water|milk", "character 9: this ( is never closed"),
        ("me want water]", "character 14: this ] closes nothing"),
        ("me (want]", "character 9: this ] closes nothing"),
        ("me want {drink", "character 9: this { is never closed"),
        ("me want {drinks}", "character 9: there is no list 'drinks'. The lists are drink, none, spelled, number"),
        ("me want {none}", "character 9: the list 'none' is empty"),
        ("me want watter", "character 9: the vocabulary has no sign 'watter'. Did you mean 'water'?"),
        ("me want zqx", "character 9: the vocabulary has no sign 'zqx'. Teach it"),
        ("me want accountant", "character 9: the vocabulary has no sign 'accountant'. The model has it"),
        ("name ИВАН", "character 6: 'ИВАН' cannot be spelled"),
        ("  ", "character 1: it is empty"),
        ("(" * 40, "character 17: brackets may be nested 16 deep"),
        ("{drink}" * 33, "character 225: a phrase may have 32 slots"),
    ],
)
def test_a_fault_names_the_phrase_and_the_place(compiled, phrase, fault):
    with pytest.raises(SignserveError) as caught:
        compiled("hello", phrase, drink=["water"], none=[])
    assert (caught.value.code, caught.value.status) == ("bad_grammar", 422)
    assert f"In phrase 2, {phrase!r:.120}, at {fault}" in caught.value.message


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "not JSON"),
        (b'["hello"]', "A grammar is"),
        (b'{"phrases": []}', "phrases"),
        (b'{"phrases": [{"sign": "hello"}]}', "signs"),
        (b'{"phrases": ["hello"], "list": {}}', "list"),
        (b'{"phrases": ["{a}"], "lists": {"a": ["book", "Sarah"]}}', "the list 'a', entry 2, 'Sarah'"),
        (b'{"phrases": [{"signs": "hello", "text": "Hi {who}"}]}', "the text of phrase 1"),
    ],
)
def test_a_fault_in_the_json_or_a_list_is_named(compiled, content, fault):
    with pytest.raises(SignserveError, match=fault) as caught:
        compiled(content=content)
    assert caught.value.code == "bad_grammar"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_grammar_as_windows_saves_it(compiled, encoding):
    assert compiled(content='{"phrases":\r\n["hello"]}\r\n'.encode(encoding)).signs == ["hello"]


def test_the_limits_lie_above_real_use(compiled):
    names = ["".join(chr(65 + int(digit)) for digit in f"{n:06}") for n in range(100_000)]
    grammar = compiled(*(f"want {n} {{name}}" for n in range(10_000)), name=names)
    assert read(grammar, "want", "9999", names[-1]) == ["want", "9999", (names[-1], "name")]


def test_a_templates_brackets_are_not_taken_for_empty_lists(compiled):
    assert compiled(*["[me][my][we]{a}"] * 17_000, a=["book"]).signs == ["book", "me", "my", "we"]


def test_a_grammar_that_reads_the_same_letters_in_endless_ways_is_refused_as_it_is_searched(compiled):
    with pytest.raises(SignserveError, match="too many ways") as caught:
        read(compiled(*["[{spelled}]" * 32 + "book"] * 2500), "WILFRED" * 3)
    assert caught.value.code == "bad_grammar"


def test_a_large_grammar_with_the_usual_options_is_searched_without_end(compiled, engine):
    words = [word for word in engine.models.get().manifest.vocabularies["everyday"] if word.isalpha()]
    phrases = [f"[hello] [me|we] [please] [want] {a} [{b}] [{{any}}] [{{spelled}}]" for a in words for b in words[:18]]
    graph = compiled(*phrases, "{any} {any} {any}", any=words).graph
    states = [graph.start]
    for state in islice(states, 400):
        states += graph.arcs(state).states
    assert len(phrases) > 9000 and len(states) > 400


def test_beyond_the_limits_nothing_is_compiled(compiled):
    with pytest.raises(SignserveError, match=f"at most {MAX_PHRASES}"):
        compiled(*["zqx"] * (MAX_PHRASES + 1))
    with pytest.raises(SignserveError, match=f"may have {MAX_ENTRIES:,}"):
        compiled("zqx", a=["A"] * MAX_ENTRIES, b=["B"])
    with pytest.raises(SignserveError, match="characters, and may have 1,000,000"):
        compiled(*["zqx " * 250] * 1001)
    with pytest.raises(SignserveError, match=f"{MAX_GRAMMAR_BYTES:,} bytes"):
        compiled(content=b" " * (MAX_GRAMMAR_BYTES + 1))


def test_a_grammar_is_cached_by_its_content_and_its_vocabulary(compiled):
    assert compiled("book") is compiled("book") is not compiled("book", signs=["book"])
    with pytest.raises(SignserveError, match="no sign 'book'"):
        compiled("book", signs=["walk"])
