"""What the `gloss` of `/verify` or `/demonstration` names: a sign, shipped or taught, or something to spell."""

import re
from dataclasses import dataclass
from typing import Any

from signserve.errors import SignserveError
from signserve.recognition.alphabet import DIGITS, LETTERS
from signserve.recognition.model import Model
from signserve.recognition.scorer import EmbeddedExample
from signserve.schemas import SpellingMode
from signserve.vocabulary.glosses import clean_gloss
from signserve.vocabulary.narrowing import find_gloss
from signserve.vocabulary.snapshots import ExampleKey, Snapshot

_LETTER_OR_NUMBER = re.compile(r"[A-Za-z]|[1-9]?[0-9]")


@dataclass(frozen=True)
class SignTarget:
    """`examples` are the gloss's taught ones in the vocabulary."""

    gloss: str
    examples: dict[ExampleKey, EmbeddedExample]


@dataclass(frozen=True)
class SpelledTarget:
    """Capitals, or digits."""

    gloss: str

    @property
    def mode(self) -> SpellingMode:
        return "digits" if self.gloss.isdecimal() else "only"


def spelled_target(gloss: str) -> SpelledTarget:
    text = clean_gloss(gloss).upper()
    if not _can_be_spelled(text):
        raise SignserveError("bad_gloss", f"{gloss!r:.110} cannot be spelled. Write letters from A to Z, or digits.")
    return SpelledTarget(text)


def find_target(
    model: Model[Any], vocabulary: Snapshot, gloss: str, spelling: SpellingMode = "off"
) -> SignTarget | SpelledTarget:
    """A sign of the vocabulary, or else of the model. Raises `unknown_gloss`.

    A letter or a number to 99 is spelled unless a sign is written just so. With `auto`, so is a word that no sign has.
    """
    gloss = clean_gloss(gloss)
    known = list(dict.fromkeys([*vocabulary.glosses, *model.manifest.glosses]))
    if _LETTER_OR_NUMBER.fullmatch(gloss) and (gloss not in known or _is_only_another_word(model, gloss)):
        return spelled_target(gloss)
    try:
        found = find_gloss(model, vocabulary, known, gloss)
    except SignserveError:
        if spelling == "auto" and _can_be_spelled(gloss.upper()):
            return spelled_target(gloss)
        raise
    return SignTarget(found, {key: each for key, each in vocabulary.examples.items() if each.gloss == found})


def _is_only_another_word(model: Model[Any], gloss: str) -> bool:
    """As `I` is for the sign `me`. A learner who asks for it means the letter."""
    return gloss.isupper() and any(gloss in words[1:] for words in model.manifest.words())


def _can_be_spelled(text: str) -> bool:
    return any(set(text) <= set(alphabet) for alphabet in (LETTERS, DIGITS))
