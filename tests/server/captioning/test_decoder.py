"""The decoder against brute force: every sentence of a small grammar, and every way to lay it on the spans."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signserve.captioning.decoder import Decoder, Spans
from signserve.captioning.grammar.compiler import compile_grammar
from signserve.captioning.grammar.lexicon import FIRST_SIGN, spelled_units
from signserve.grammars import Grammar
from signserve.runtime.steps import run_steps

SIGNS = ["book", "drink", "walk"]
NAMES = ["A", "AB", "BB", "ABA"]


def in_a_row(parts):
    """Each part is a template, with the set of the sentences that it stands for."""
    texts, meanings = zip(*parts, strict=True)
    return " ".join(texts), {sum(each, ()) for each in product(*meanings)}


def either(parts):
    return f"({'|'.join(text for text, _ in parts)})", set().union(*(sentences for _, sentences in parts))


@st.composite
def grammars(draw):
    words = st.sampled_from(SIGNS + NAMES)
    entries = draw(st.lists(st.lists(words, min_size=1, max_size=2).map(tuple), min_size=1, max_size=3))
    templates = st.recursive(
        words.map(lambda word: (word, {(word,)})) | st.just(("{list}", set(entries))),
        lambda inner: (
            st.lists(inner, min_size=2, max_size=3).map(in_a_row)
            | st.lists(inner, min_size=2, max_size=3).map(either)
            | inner.map(lambda part: (f"[{part[0]}]", part[1] | {()}))
        ),
        max_leaves=4,
    )
    phrases = draw(st.lists(templates, min_size=1, max_size=3))
    grammar = Grammar(phrases=[text for text, _ in phrases], lists={"list": list(map(" ".join, entries))})
    return grammar, [sentences - {()} for _, sentences in phrases]


def random_spans(rng, unit_count):
    """As two models give them: a frame of letters, or signs of several lengths."""
    for step in range(1, 9):
        lengths = [1] if rng.random() < 0.6 else sorted(rng.choice([1, 2, 3], rng.integers(1, 3), replace=False))
        gains = np.full((unit_count + 1, len(lengths)), -np.inf, np.float32)
        units = gains[:FIRST_SIGN] if lengths == [1] else gains[FIRST_SIGN:-1]
        units[:] = rng.normal(0, 2, units.shape)
        yield Spans([100.0 * (step - length) for length in lengths], 100.0 * step, gains, *rng.uniform(0, 1, 2))


def best_score(units, steps):
    @cache
    def rest(done, after_ms):
        options = [0.0 if done == len(units) else -np.inf]
        for spans in steps:
            for gains, start_ms in zip(spans.gains.T, spans.starts_ms, strict=True):
                if start_ms >= after_ms and done < len(units):
                    options.append(gains[ord(units[done])] - spans.new_cost + rest(done + 1, spans.end_ms))
                if start_ms >= after_ms and done:
                    options.append(gains[ord(units[done - 1])] - spans.repeat_cost + rest(done, spans.end_ms))
        return max(options)

    return rest(0, -np.inf)


def path_score(path, steps):
    score, place, after_ms = 0, -1, -np.inf
    for segment in path.segments:
        spans = steps[segment.step]
        assert spans.starts_ms[segment.span] >= after_ms and segment.place in (place, place + 1)
        cost = spans.repeat_cost if segment.place == place else spans.new_cost
        score += spans.gains[ord(path.units[segment.place]), segment.span] - cost
        place, after_ms = segment.place, spans.end_ms
    assert place == len(path.units) - 1
    return score


@pytest.fixture(scope="module")
def decode(engine):
    model = engine.models.get()
    scorer = model.scorer(SIGNS)

    def decoded(grammar, seed, beam):
        compiled = run_steps(compile_grammar(grammar, model, scorer))
        steps = list(random_spans(np.random.default_rng(seed), compiled.unit_count))
        decoder = Decoder(compiled.graph, beam)
        for spans in steps:
            decoder.push(spans)

        def units_of(sentence):
            return "".join(spelled_units(word) or chr(FIRST_SIGN + compiled.signs.index(word)) for word in sentence)

        return compiled.graph, steps, list(decoder.best_paths()), units_of

    return decoded


@given(grammars(), st.integers(0, 1000))
def test_a_wide_beam_finds_every_sentence_at_its_best_score(decode, made, seed):
    grammar, sentences = made
    graph, steps, paths, units_of = decode(grammar, seed, 1000)
    scores = {units: best_score(units, steps) for units in map(units_of, set().union(*sentences))}
    possible = {units: score for units, score in scores.items() if score > -np.inf}
    assert {path.units: path.score for path in paths} == pytest.approx(possible, abs=1e-4)
    assert [path.score for path in paths] == sorted((path.score for path in paths), reverse=True)
    for path in paths:
        assert path_score(path, steps) == pytest.approx(path.score, abs=1e-4)
        for number in graph.arcs(path.state).phrases:
            words = tuple(word.text for word in graph.read(number, path.units, [0] * len(path.units)).words)
            assert words in sentences[number] and units_of(words) == path.units


@given(grammars(), st.integers(0, 1000), st.integers(1, 4))
def test_a_narrow_beam_finds_only_true_paths(decode, made, seed, beam):
    grammar, sentences = made
    _, steps, paths, units_of = decode(grammar, seed, beam)
    for path in paths:
        assert path.units in set(map(units_of, set().union(*sentences)))
        assert path_score(path, steps) == pytest.approx(path.score, abs=1e-4)
        assert path.score <= best_score(path.units, steps) + 1e-4
