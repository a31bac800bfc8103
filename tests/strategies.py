"""For property tests that put any JSON value anywhere in a document."""

import copy

from hypothesis import strategies as st

LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400) | st.text(max_size=3)
ANYTHING = st.recursive(
    LEAVES, lambda x: st.lists(x, max_size=5) | st.dictionaries(st.sampled_from("xyz"), x), max_leaves=6
)


def places_in(document):
    """The path of keys to each value."""
    if isinstance(document, dict | list):
        for key, value in document.items() if isinstance(document, dict) else enumerate(document):
            yield (key,)
            yield from ((key, *place) for place in places_in(value))


def put(document, place, value):
    changed = inner = copy.deepcopy(document)
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    return changed
