"""How well what was spelled fits the letters or digits that were expected."""

from collections.abc import Sequence

from signserve.captioning.spelling.word import CharacterRun
from signserve.recognition.alphabet import CHARACTERS, MOVING_LETTERS
from signserve.schemas import Feedback

_EVEN_PROB = 0.2  # a character this likely is as often right as not, since the speller mixes up M, N, S and T
_SURE = 0.8  # of another character, for it to be named
_UNDRAWN = {"J": "I", "Z": "DX"}  # what each looks like when it is held still


def spelling_confidence(characters: Sequence[CharacterRun], text: str) -> float:
    """That of the least likely character, or 0 if there are too many or too few."""
    prob = min((_prob(run, character) for run, character in _paired(characters, text)), default=0)
    odds = prob * (1 - _EVEN_PROB)
    return odds / (odds + (1 - prob) * _EVEN_PROB)


def spelling_feedback(characters: Sequence[CharacterRun], text: str) -> list[Feedback]:
    wrong = [pair for pair in _paired(characters, text) if pair[0].character != pair[1] and pair[0].probs.max() > _SURE]
    return [_note(run.character, character) for run, character in wrong]


def _note(seen: str, expected: str) -> Feedback:
    if expected in MOVING_LETTERS and seen in _UNDRAWN[expected]:
        return Feedback(aspect="movement", message=f"{expected} is drawn in the air.")
    if seen in MOVING_LETTERS and expected in _UNDRAWN[seen]:
        return Feedback(aspect="movement", message=f"{expected} is held still. With movement it looks like {seen}.")
    return Feedback(aspect="handshape", message=f"The {expected} looked like {seen}.")


def _paired(characters: Sequence[CharacterRun], text: str) -> list[tuple[CharacterRun, str]]:
    """A lone character is judged by the shape that was held longest, since a learner may feel for it first."""
    if len(text) == 1:
        return [(max(characters, key=lambda run: run.weight), text)]
    return list(zip(characters, text, strict=True)) if len(characters) == len(text) else []


def _prob(run: CharacterRun, character: str) -> float:
    return float(run.probs[CHARACTERS.index(character)])
