"""Reads a spelled word as one of a list: `glosses`, which rules out the rest, or `hotwords`, which does not."""

from signserve.captioning.grammar.compiler import spelled_list
from signserve.captioning.matching.confidence import MIN_CONFIDENCE
from signserve.captioning.matching.letter_frames import LetterScorer
from signserve.captioning.matching.matches import CANDIDATES, filled_up, ranked_matches
from signserve.captioning.matching.search import PhraseSearch
from signserve.captioning.spelling.word import Word
from signserve.protocol import Guess
from signserve.recognition.alphabet import alphabet_for
from signserve.recognition.speller import Speller
from signserve.schemas import Options
from signserve.vocabulary.glosses import folded
from signserve.vocabulary.narrowing import WordLists

# A match's confidence takes nine words in ten to be listed. A mere hotword has this share of those odds: the most at
# which no other word of the validation signers was lost to one.
_HOT_ODDS = 0.03
# A free word needs the product of these for its characters. Many signs pass for one character, and few for more.
_MIN_FIRST, _MIN_LATER = 0.75, 0.62


class WordChooser:
    """`spelled` has the options' glosses and hotwords that are spelled words."""

    def __init__(self, speller: Speller, options: Options, spelled: WordLists) -> None:
        glosses, hotwords = spelled
        self._options = options
        self._is_closed = bool(glosses)
        self._hotwords = set(map(folded, hotwords)) if glosses else set()
        self._grammar = spelled_list(tuple(glosses or hotwords)) if glosses or hotwords else None
        self._step_ms = 1000 / speller.manifest.fps

    def __call__(self, word: Word) -> tuple[list[Guess], bool]:
        """The likeliest readings, and whether the first is accepted."""
        count, least = self._options.top_k, self._options.min_confidence
        listed = self._listed(word)
        if self._is_closed:
            return listed, bool(listed) and listed[0].confidence >= (MIN_CONFIDENCE if least is None else least)
        free = word.guesses(count)
        guesses = _with_hotwords(free, listed)[:count] if listed else free
        usual = _MIN_FIRST * _MIN_LATER ** (len(guesses[0].gloss) - 1)
        return guesses, guesses[0].confidence >= (usual if least is None else least)

    def _listed(self, word: Word) -> list[Guess]:
        if (grammar := self._grammar) is None:
            return []
        score = LetterScorer(alphabet_for(self._options), grammar.unit_count, self._step_ms)
        search = PhraseSearch(grammar.graph)
        for evidence in filter(None, (score(frame.t_ms, frame.log_probs) for frame in word.frames)):
            search.push(evidence)
        matches = ranked_matches(grammar, search, search.candidates(CANDIDATES), self._hotwords)
        matches = filled_up(grammar, search, matches, self._options.top_k)
        return [Guess(gloss=match.text, confidence=match.confidence, spelled=True) for match in matches]


def _with_hotwords(free: list[Guess], listed: list[Guess]) -> list[Guess]:
    """A hotword takes its own confidence, and the free readings share what the hotwords leave."""
    listed_share = sum(guess.confidence for guess in listed)
    scale = _HOT_ODDS / (1 - listed_share * (1 - _HOT_ODDS))
    listed = [guess.model_copy(update={"confidence": round(scale * guess.confidence, 4)}) for guess in listed]
    left = max(1 - scale * listed_share, 0)
    guesses = {guess.gloss: guess for guess in listed if guess.confidence}
    for guess in free:
        hot = guesses[guess.gloss].confidence if guess.gloss in guesses else 0
        guesses[guess.gloss] = guess.model_copy(update={"confidence": round(hot + left * guess.confidence, 4)})
    ranked = sorted(guesses.values(), key=lambda guess: -guess.confidence)
    if not (listed and listed[0].confidence >= MIN_CONFIDENCE):  # however doubtful the free reading is
        ranked.sort(key=lambda guess: guess.gloss != free[0].gloss)
    return ranked
