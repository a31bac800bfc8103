"""Turns a grammar's words into units, which are what the decoder finds: signs, letters and digits.

Units are numbered. The first are the speller's own classes, up to the movement that doubles a letter. Each later one
is a set of the vocabulary's signs, since one word may name several. A string of units is held as text, with a
character for each, so that a long list of them is sorted and searched at the speed of strings.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from signserve.captioning.grammar.template import TemplateError, Token
from signserve.keypoints.track import Floats
from signserve.recognition.alphabet import CHARACTERS, DIGITS, LETTERS, REPEAT, SYMBOLS, as_spelled
from signserve.recognition.model import Model
from signserve.recognition.numbers import number_forms, number_text
from signserve.vocabulary.glosses import folded, sign_names

FIRST_SIGN = REPEAT + 1
UNIT_OF = {symbol: chr(unit) for unit, symbol in enumerate(SYMBOLS)}


class Word(NamedTuple):
    """`text` is as the grammar writes it."""

    text: str
    units: str

    @property
    def is_spelled(self) -> bool:
        return ord(self.units[0]) < FIRST_SIGN

    def forms(self) -> list["Word"]:
        """A number may be signed in several ways."""
        if not (self.is_spelled and (digits := as_spelled(self.text)).isdecimal()):
            return [self]
        return [Word(self.text, _units(form)) for form in number_forms(digits)]


def spelled_units(text: str) -> str | None:
    """None unless the text is capitals from A to Z, or digits."""
    plain = as_spelled(text)
    return _units(plain) if plain and not plain.strip(CHARACTERS) else None


def _units(symbols: Iterable[str]) -> str:
    return re.sub(r"(?s)(.)(?=\1)", rf"\g<1>{chr(REPEAT)}", "".join(map(UNIT_OF.__getitem__, symbols)))


def spelled_text(units: str) -> str:
    """What a doubling parts is never one number sign."""
    return "".join(number_text(SYMBOLS[ord(unit)] for unit in part) for part in units.split(chr(REPEAT)))


def alphabet_of(units: set[int]) -> str:
    """The letters, the digits or both, if any of them is among the units."""
    characters = {CHARACTERS[unit] for unit in units if unit < len(CHARACTERS)}
    return "".join(alphabet for alphabet in (LETTERS, DIGITS) if not characters.isdisjoint(alphabet))


class SignUnits:
    """A graph's sign units, as one scorer has them. `words` names each; one that it lacks is never seen."""

    def __init__(self, model: Model[Any], scorer: Any, words: Sequence[str]) -> None:
        self.scorer = scorer
        names = sign_names(model, tuple(scorer.words))
        groups = [sorted(names.get(folded(word), ())) for word in words]
        self._places = np.array([place for group in groups for place in group or [0]], np.intp)
        self._starts = np.cumsum([0, *(len(group) or 1 for group in groups)])[:-1]
        self._is_known = np.array(list(map(bool, groups)))

    def probs(self, of_signs: Floats) -> Floats:
        """From (inputs, the scorer's signs) to (inputs, sign units)."""
        return np.asarray(np.add.reduceat(of_signs[:, self._places], self._starts, axis=1) * self._is_known)

    def table(self, gains: Floats) -> Floats:
        """(sign units, spans) as the decoder takes them, among the rows of all units."""
        table = np.full((FIRST_SIGN + len(gains) + 1, gains.shape[1]), -np.inf, np.float32)
        table[FIRST_SIGN:-1] = gains
        return table


class Lexicon:
    """`signs` has a word of each unit from `FIRST_SIGN` on. It grows as words are met."""

    def __init__(self, model: Model[Any] | None = None, scorer: Any = None) -> None:
        self.signs: list[str] = []
        self._units: dict[frozenset[int], str] = {}
        self._names = sign_names(model, tuple(scorer.words)) if model else {}
        self._model = model
        glosses = model.manifest.glosses if model else []
        self._capitals = {gloss for gloss in glosses if gloss.isupper() and folded(gloss) in self._names}
        self._longest = max((name.count(" ") + 1 for name in self._names), default=1)

    def readings(self, tokens: Sequence[Token]) -> list[list[Word]]:
        """One, or two if a word in capitals is also how the model writes a sign, as `I` is."""
        spelled = list(self._words(tokens, ()))
        if self._capitals.isdisjoint(word.text for word in spelled):
            return [spelled]
        return [list(self._words(tokens, self._capitals)), spelled]

    def _words(self, tokens: Sequence[Token], signed: Container[str]) -> Iterator[Word]:
        """Raises `TemplateError` at a word that is neither a sign nor in capitals. The longest gloss wins."""
        start = 0
        while start < len(tokens):
            for end in range(min(start + self._longest, len(tokens)), start, -1):
                text = " ".join(token.text for token in tokens[start:end])
                if (text in signed or not text.isupper()) and (signs := self._names.get(folded(text))):
                    if signs not in self._units:
                        self._units[signs] = chr(FIRST_SIGN + len(self.signs))
                        self.signs.append(text)
                    yield Word(text, self._units[signs])
                    break
            else:
                if not (units := spelled_units(text)):
                    raise TemplateError(tokens[start].place, self._fault(text))
                yield Word(text, units)
            start = end

    def _fault(self, word: str) -> str:
        if word.isupper():
            return f"{word!r:.60} cannot be spelled. Write letters from A to Z, or digits"
        if self._model and folded(word) in map(folded, self._model.manifest.glosses):
            advice = "The model has it: leave out `vocabulary` and `glosses`, or add the sign to them"
        elif near := get_close_matches(folded(word[:100]), self._names, 1, 0.75):
            advice = f"Did you mean {near[0]!r}? Write it in capitals to have it spelled"
        else:
            advice = "Teach it, or write it in capitals to have it spelled"
        return f"the vocabulary has no sign {word!r:.60}. {advice}"
