"""What text may be a gloss, and which signs a word names."""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from signserve.errors import SignserveError
from signserve.recognition.model import Model
from signserve.recognition.scorer import Words

MAX_GLOSS_LENGTH = 100


def tidy_gloss(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(gloss: str) -> str:
    """Glosses that are equal in this form differ only in case and spacing."""
    return tidy_gloss(gloss.casefold())


def clean_gloss(text: Any) -> str:
    """Any text is a gloss, in any script. Only its spacing and its Unicode form are tidied."""
    gloss = tidy_gloss(text) if isinstance(text, str) else ""
    if not 0 < len(gloss) <= MAX_GLOSS_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in gloss):
        raise SignserveError(
            "bad_gloss", f"A gloss is text of 1 to {MAX_GLOSS_LENGTH} characters, none a control code."
        )
    return gloss


@lru_cache(32)
def sign_names(model: Model[Any], signs: tuple[Words, ...]) -> Mapping[str, frozenset[int]]:
    """For each folded word, the places among a scorer's `signs` of those that it names.

    Any word of a sign names it, even one that the vocabulary leaves out.
    """
    places = {words: place for place, words in enumerate(signs)}
    inside = {word for words in signs for word in words}
    names: dict[str, frozenset[int]] = {}
    for words in (*model.manifest.words(), *signs):
        if (place := places.get(tuple(word for word in words if word in inside))) is not None:
            for name in map(folded, words):
                names[name] = names.get(name, frozenset()) | {place}
    return names
