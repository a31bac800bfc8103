from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signserve.captioning.open.loop import Arc, Loop
from signserve.captioning.transcripts import TranscriptBuilder
from signserve.protocol import CaptionMessage, Pause, Unknown


def arc(start, length, gain):
    return Arc(start, start + length, gain, None)


@given(st.lists(st.builds(arc, st.integers(0, 10), st.integers(1, 5), st.floats(-1, 2)), max_size=8))
def test_the_path_is_the_best_of_all_that_do_not_overlap(arcs):
    loop = Loop()
    for each in arcs:  # in any order, as two models give them
        loop.add([each])
    ordered = sorted(arcs, key=lambda each: each.start_ms)
    choices = (some for count in range(len(arcs) + 1) for some in combinations(ordered, count))
    paths = [some for some in choices if all(a.end_ms <= b.start_ms for a, b in pairwise(some))]
    path = loop.best_path()
    assert tuple(path) in paths
    assert sum(each.gain for each in path) == pytest.approx(max(sum(each.gain for each in some) for some in paths))


def test_what_was_said_stays_though_a_better_arc_comes_and_only_its_own_sign_may_go_on():
    loop = Loop()
    loop.add([first := arc(0, 4, 1)])
    loop.commit(first)
    loop.add([arc(2, 6, 50), rest := arc(4, 2, 1), later := arc(8, 2, 1)])
    assert loop.best_path() == [rest, later]
    loop.add([arc(0, 7, 3)])
    assert loop.best_path() == [later]


def test_a_phrase_shows_where_signs_were_missed():
    def final(gloss):
        return CaptionMessage.model_construct(type="final", gloss=gloss)

    missed = Unknown(start_ms=0, end_ms=1)
    builder = TranscriptBuilder()
    builder.add([final("me"), missed, missed, final("water"), missed, Pause(), missed, Pause(), final("yes")])
    assert builder.transcript().phrases == ["me [?] water [?]", "[?]", "yes"]
