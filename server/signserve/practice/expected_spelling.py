"""How well what was spelled fits the letters or the number that were expected."""

from signserve.captioning.spelling.word import Character, Word
from signserve.recognition.alphabet import MOVING_LETTERS, NUMBER_SIGNS, SYMBOLS
from signserve.schemas import Feedback

_EVEN_PROB = 0.2  # a character this likely is as often right as not, since the speller mixes up M, N, S and T
_SURE = 0.8  # of another character, for it to be named
_UNDRAWN = {"J": "I", "Z": "DX"}  # what each looks like when it is held still


def spelling_confidence(word: Word, text: str) -> float:
    """That of the number, or of the least likely letter. It is 0 if there are too many letters or too few."""
    if text.isdecimal():
        prob = word.readings.get(text, 0)
    else:
        prob = min((_prob(character, letter) for character, letter in _paired(word, text)), default=0)
    odds = prob * (1 - _EVEN_PROB)
    return odds / (odds + (1 - prob) * _EVEN_PROB)


def spelling_feedback(word: Word, text: str) -> list[Feedback]:
    if text.isdecimal():
        seen = [(word.text, word.readings[word.text], text)]
    else:
        seen = [(each.symbol, _prob(each, each.symbol), letter) for each, letter in _paired(word, text)]
    return [_note(symbol, expected) for symbol, prob, expected in seen if symbol != expected and prob > _SURE]


def _note(seen: str, expected: str) -> Feedback:
    if expected in MOVING_LETTERS and seen in _UNDRAWN[expected]:
        return Feedback(aspect="movement", message=f"{expected} is drawn in the air.")
    if seen in MOVING_LETTERS and expected in _UNDRAWN[seen]:
        return Feedback(aspect="movement", message=f"{expected} is held still. With movement it looks like {seen}.")
    is_unmoved = NUMBER_SIGNS.get(expected) == seen or NUMBER_SIGNS.get(seen) == expected
    return Feedback(aspect="movement" if is_unmoved else "handshape", message=f"The {expected} looked like {seen}.")


def _paired(word: Word, text: str) -> list[tuple[Character, str]]:
    """A lone letter is judged by the shape that was held longest, since a learner may feel for it first."""
    if len(text) == 1:
        return [(max(word.characters, key=lambda character: character.frames), text)]
    return list(zip(word.characters, text, strict=True)) if len(word.characters) == len(text) else []


def _prob(character: Character, letter: str) -> float:
    """Among the symbols."""
    return float(character.probs[SYMBOLS.index(letter)] / character.probs.sum())
