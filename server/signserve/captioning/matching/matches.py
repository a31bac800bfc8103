"""From a search's candidates to the matches that an app is told."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import groupby

from signserve.captioning.grammar.compiler import SLOT_IN_TEXT, CompiledGrammar
from signserve.captioning.grammar.lexicon import FIRST_SIGN, spelled_text
from signserve.captioning.matching.confidence import confidences, features
from signserve.captioning.matching.search import Candidate, PhraseSearch
from signserve.protocol import Match
from signserve.recognition.scorer import HOTWORD_WEIGHT
from signserve.vocabulary.glosses import folded

CANDIDATES = 8  # that share the confidence, whatever `top_k`


def ranked_matches(
    grammar: CompiledGrammar, search: PhraseSearch, candidates: Sequence[Candidate], hotwords: Collection[str] = ()
) -> list[Match]:
    """Best first. Candidates that an app cannot tell apart but by their glosses are one. `hotwords` are folded."""
    rows = []
    for candidate in candidates:
        row = features(search, candidate)
        hot = sum(folded(word.text) in hotwords for word in candidate.reading.words) if hotwords else 0
        rows.append(row._replace(log_prior=row.log_prior + hot * math.log(HOTWORD_WEIGHT)))
    merged: dict[object, Match] = {}
    found = confidences(rows, [candidate.limit for candidate in candidates])
    for confidence, candidate in sorted(zip(found, candidates, strict=True), key=lambda each: -each[0]):
        match = _match(grammar, candidate)
        merged.setdefault(_meaning(match), match).confidence += float(confidence)
    for match in merged.values():
        match.confidence = round(match.confidence, 4)
    return sorted(merged.values(), key=lambda match: -match.confidence)


def filled_up(grammar: CompiledGrammar, search: PhraseSearch, matches: list[Match], count: int) -> list[Match]:
    """`count` matches if the search has them: the last are poorer paths and phrases that were only begun, at 0."""
    found = {_meaning(match): match for match in matches}
    for candidate in search.also_rans(CANDIDATES):
        if len(found) >= count:
            break
        match = _match(grammar, candidate)
        found.setdefault(_meaning(match), match)
    return list(found.values())[:count]


def words_so_far(grammar: CompiledGrammar, units: str) -> str:
    words: list[str] = []
    for is_spelled, group in groupby(units, lambda unit: ord(unit) < FIRST_SIGN):
        run = "".join(group)
        words += [spelled_text(run)] if is_spelled else [grammar.signs[ord(unit) - FIRST_SIGN] for unit in run]
    return " ".join(words)


def _match(grammar: CompiledGrammar, candidate: Candidate) -> Match:
    phrase, reading = grammar.phrases[candidate.phrase], candidate.reading
    glosses = [word.text for word in reading.words]
    slots: dict[str, str] = {}
    for name, gloss in zip(reading.slots, glosses, strict=True):
        if name is not None:
            slots[name] = f"{slots[name]} {gloss}" if name in slots else gloss

    def filled(slot: re.Match[str]) -> str:
        """A slot that was left out takes the space before it along."""
        return slot[1] + slots[slot[2].strip()] if slot[2].strip() in slots else ""

    return Match(
        id=phrase.signs if phrase.id is None else phrase.id,
        text=" ".join(glosses) if phrase.text is None else SLOT_IN_TEXT.sub(filled, phrase.text).strip(),
        glosses=glosses,
        slots=slots,
        confidence=0,
        start_ms=candidate.start_ms,
        end_ms=candidate.end_ms,
    )


def _meaning(match: Match) -> object:
    return match.id, match.text, tuple(match.slots.items())
