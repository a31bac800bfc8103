"""A vocabulary narrowed to the option `glosses`, such as a lesson's word list. Nothing is stored."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any

from signserve.errors import SignserveError
from signserve.recognition.model import Model
from signserve.vocabulary.glosses import tidy_gloss
from signserve.vocabulary.snapshots import Snapshot


def narrowed_scorer(model: Model[Any], vocabulary: Snapshot, glosses: Sequence[str]) -> Any:
    """With no `glosses`, the whole vocabulary's. Raises `unknown_gloss` for one that it lacks."""
    if not glosses:
        return vocabulary.scorer
    known = _by_folded(vocabulary.glosses)
    return _scorer_of(model, vocabulary, [_find(model, vocabulary, known, gloss) for gloss in dict.fromkeys(glosses)])


def find_gloss(model: Model[Any], vocabulary: Snapshot, glosses: Collection[str], gloss: str) -> str:
    """The one of `glosses` that `gloss` is, whatever its case and spacing. Raises `unknown_gloss`."""
    return gloss if gloss in glosses else _find(model, vocabulary, _by_folded(glosses), gloss)


def remaining_scorer(model: Model[Any], vocabulary: Snapshot, glosses: Sequence[str]) -> Any:
    """As `narrowed_scorer`, for a stream whose vocabulary has changed: a gloss that has gone is passed over."""
    if not glosses:
        return vocabulary.scorer
    known = _by_folded(vocabulary.glosses)
    return _scorer_of(model, vocabulary, [each for gloss in glosses for each in _matches(known, gloss)])


def _folded(gloss: str) -> str:
    return tidy_gloss(gloss.casefold())


def _by_folded(glosses: Collection[str]) -> dict[str, list[str]]:
    known: dict[str, list[str]] = {}
    for gloss in glosses:
        known.setdefault(_folded(gloss), []).append(gloss)
    return known


def _matches(known: dict[str, list[str]], gloss: str) -> list[str]:
    alike = known.get(_folded(gloss), [])
    return [gloss] if gloss in alike else alike[:1]


def _find(model: Model[Any], vocabulary: Snapshot, known: dict[str, list[str]], gloss: str) -> str:
    if matches := _matches(known, gloss):
        return matches[0]
    name = vocabulary.description.name
    if _folded(gloss) in map(_folded, model.manifest.glosses):
        advice = "The model has it: leave out `vocabulary`, or add the sign to one of your own."
    elif "," in gloss:
        advice = "Give one gloss at a time. A list repeats its option: glosses=book&glosses=drink."
    elif near := get_close_matches(_folded(gloss[:100]), known, 1):
        advice = f"Did you mean {known[near[0]][0]!r}?"
    else:
        advice = "Teach it with an example, and name that vocabulary."
    owner = f"The vocabulary {name!r}" if name else "The model"
    raise SignserveError("unknown_gloss", f"{owner} has no sign {gloss!r:.110}. {advice}")


def _scorer_of(model: Model[Any], vocabulary: Snapshot, glosses: Sequence[str]) -> Any:
    wanted = set(glosses)
    own = set(vocabulary.description.glosses)
    examples = [example for example in vocabulary.examples.values() if example.gloss in wanted]
    return model.scorer(
        [gloss for gloss in dict.fromkeys(glosses) if gloss in own], examples if model.can_be_taught else []
    )
