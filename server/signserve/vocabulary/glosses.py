"""What text may be a gloss, and which signs a word names."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

from signserve.errors import SignserveError
from signserve.recognition.chosen_signs import Words
from signserve.recognition.model import Model

MAX_GLOSS_LENGTH = 100


def tidy_gloss(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(gloss: str) -> str:
    """Glosses that are equal in this form differ only in case and spacing."""
    return tidy_gloss(gloss.casefold())


class GlossIndex:
    """Finds a gloss whatever its case and spacing. Where it has two, such as `I` and `i`, the exact one wins."""

    def __init__(self, glosses: Iterable[str]) -> None:
        self._exact = dict.fromkeys(glosses)

    def __iter__(self) -> Iterator[str]:
        """The folded forms."""
        return iter(self._folded)

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {folded(gloss): gloss for gloss in reversed(self._exact)}

    def get(self, gloss: str) -> str | None:
        return gloss if gloss in self._exact else self._folded.get(folded(gloss))

    def setdefault(self, gloss: str) -> str:
        """Adds it if it is new."""
        if found := self.get(gloss):
            return found
        self._exact[gloss], self._folded[folded(gloss)] = None, gloss
        return gloss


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
