"""A vocabulary under the options `glosses`, which narrows it, and `hotwords`, which favours some of it.

Nothing is stored. Either option may also name spelled words.
"""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from signserve.errors import SignserveError
from signserve.recognition.alphabet import DIGITS, LETTERS, alphabet_for, as_spelled
from signserve.recognition.model import Model
from signserve.schemas import Options
from signserve.vocabulary.glosses import MAX_GLOSS_LENGTH, GlossIndex, folded, sign_names
from signserve.vocabulary.snapshots import Snapshot


class WordLists(NamedTuple):
    glosses: Sequence[str] = ()
    hotwords: Sequence[str] = ()


def word_lists(options: Options, vocabulary: Snapshot | None) -> tuple[WordLists, WordLists]:
    """The options' signs, and their spelled words. Raises `unknown_gloss` for one that cannot be spelled.

    Among signs, a hotword is spelled if it is in capitals. So is such a gloss, unless the vocabulary has it.
    """
    if not options.reads_signs:
        alphabet = alphabet_for(options)
        spelled = (
            [_spelled(word.upper(), alphabet) for word in words] for words in (options.glosses, options.hotwords)
        )
        return WordLists(), WordLists(*spelled)
    known = set(map(folded, vocabulary.glosses)) if vocabulary and options.glosses else set()
    names = {gloss for gloss in options.glosses if options.reads_spelling and gloss.isupper()}
    names = {name for name in names if folded(name) not in known}
    signs = WordLists(
        [gloss for gloss in options.glosses if gloss not in names],
        [word for word in options.hotwords if not word.isupper()],
    )
    if names and not signs.glosses:
        raise SignserveError("unknown_gloss", "`glosses` has spelled words and no sign. Set spelling=only for that.")
    hot = [word for word in options.hotwords if word.isupper() and options.reads_spelling]
    return signs, WordLists(*([_spelled(word, LETTERS) for word in words] for words in (sorted(names), hot)))


def narrowed_scorer(model: Model[Any], vocabulary: Snapshot, signs: WordLists) -> Any:
    """With no `glosses`, the whole vocabulary's. Raises `unknown_gloss` for a word that it lacks."""
    if not any(signs):
        return vocabulary.scorer
    known = GlossIndex(vocabulary.glosses)
    glosses = [_find(model, vocabulary, known, gloss) for gloss in dict.fromkeys(signs.glosses)]
    names = sign_names(model, tuple(vocabulary.scorer.words)) if signs.hotwords else {}
    for word in (word for word in signs.hotwords if folded(word) not in names):
        _find(model, vocabulary, known, word)
    return _favouring(model, _scorer_of(model, vocabulary, glosses) if glosses else vocabulary.scorer, signs.hotwords)


def find_gloss(model: Model[Any], vocabulary: Snapshot, glosses: Collection[str], gloss: str) -> str:
    """The one of `glosses` that `gloss` is, whatever its case and spacing. Raises `unknown_gloss`."""
    return _find(model, vocabulary, GlossIndex(glosses), gloss)


def remaining_scorer(model: Model[Any], vocabulary: Snapshot, signs: WordLists) -> Any:
    """As `narrowed_scorer`, for a stream whose vocabulary has changed: a word that has gone is passed over."""
    if not signs.glosses:
        return _favouring(model, vocabulary.scorer, signs.hotwords)
    remaining = filter(None, map(GlossIndex(vocabulary.glosses).get, signs.glosses))
    scorer = _scorer_of(model, vocabulary, list(remaining))
    return _favouring(model, scorer, signs.hotwords)


def _favouring(model: Model[Any], scorer: Any, hotwords: Sequence[str]) -> Any:
    if not hotwords:
        return scorer
    names = sign_names(model, tuple(scorer.words))
    return scorer.favouring([place for word in hotwords for place in names.get(folded(word), ())])


def _spelled(word: str, alphabet: str) -> str:
    characters = as_spelled(word := word.strip())
    if not characters or characters.strip(alphabet) or len(word) > MAX_GLOSS_LENGTH:
        wanted = "digits" if alphabet == DIGITS else "letters from A to Z"
        raise SignserveError("unknown_gloss", f"{word!r:.110} cannot be spelled here. Write one word of {wanted}.")
    return word


def _find(model: Model[Any], vocabulary: Snapshot, known: GlossIndex, gloss: str) -> str:
    if found := known.get(gloss):
        return found
    name = vocabulary.description.name
    if folded(gloss) in map(folded, model.manifest.glosses):
        advice = "The model has it: leave out `vocabulary`, or add the sign to one of your own."
    elif "," in gloss:
        advice = "Give one gloss at a time. A list repeats its option: glosses=book&glosses=drink."
    elif near := get_close_matches(folded(gloss[:100]), list(known), 1):
        advice = f"Did you mean {known.get(near[0])!r}?"
    else:
        advice = "Teach it with an example, and name that vocabulary."
    owner = f"The vocabulary {name!r}" if name else "The model"
    raise SignserveError("unknown_gloss", f"{owner} has no sign {gloss!r:.110}. {advice}")


def _scorer_of(model: Model[Any], vocabulary: Snapshot, glosses: Sequence[str]) -> Any:
    wanted = set(glosses)
    own = set(vocabulary.chosen)
    examples = [example for example in vocabulary.examples.values() if example.gloss in wanted]
    return model.scorer(
        [gloss for gloss in dict.fromkeys(glosses) if gloss in own], examples if model.can_be_taught else []
    )
