"""Checks a grammar against a vocabulary, and compiles it to a graph."""

import hashlib
import re
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from typing import Any

from signserve.captioning.grammar.graph import Either, Fill, Graph, Item
from signserve.captioning.grammar.lexicon import FIRST_SIGN, Lexicon, Word, alphabet_of
from signserve.captioning.grammar.slots import AnyOf, Entries, Filler
from signserve.captioning.grammar.template import Choice, Slot, TemplateError, Token, parse_template
from signserve.errors import SignserveError
from signserve.grammars import Grammar, Phrase
from signserve.recognition.alphabet import CHARACTERS, DIGITS, LETTERS
from signserve.recognition.model import Model
from signserve.runtime.steps import Steps, run_steps

SLOT_IN_TEXT = re.compile(r"( ?)\{([^{}]*)\}")
_FREE_SLOTS = {"spelled": LETTERS, "number": DIGITS}
_CHARACTERS_A_STEP, _ENTRIES_A_STEP = 3000, 500  # a few milliseconds
_MAX_FORMS = 64  # of an entry with numbers
_CACHED_BYTES = 8 << 20  # of the grammars' JSON
_MIN_BYTES = 64 << 10  # that a grammar counts for, as each has caches of its own
_BYTES_A_NODE = 10  # likewise, as a template may be dense


@dataclass(frozen=True, eq=False)
class CompiledGrammar:
    """`signs` has a word of each sign unit. `characters` are those that may be spelled."""

    phrases: list[Phrase]
    graph: Graph
    signs: list[str]
    characters: str

    @property
    def unit_count(self) -> int:
        return FIRST_SIGN + len(self.signs)


class _Compiler:
    def __init__(self, grammar: Grammar, lexicon: Lexicon) -> None:
        self.units: set[int] = set()
        self._lists = grammar.lists
        self._lexicon = lexicon
        self._fillers: dict[str, Filler] = {}

    def entries(self, name: str) -> Steps[None]:
        entries: list[Sequence[Word]] = []
        for number, entry in enumerate(self._lists[name]):
            with _blaming(f"the list {name!r:.60}, entry {number + 1}", entry):
                for words in self._readings([Token(word[0], word.start()) for word in re.finditer(r"\S+", entry)]):
                    if not words:
                        raise TemplateError(0, "it is empty")
                    entries += islice(product(*(word.forms() for word in words)), _MAX_FORMS)
            if number % _ENTRIES_A_STEP == 0:
                yield None
        if entries:
            self._fillers[name] = Entries(entries)

    def phrase(self, number: int, phrase: Phrase) -> Either:
        names: set[str] = set()
        with _blaming(f"phrase {number + 1}", phrase.signs):
            either = self._either(parse_template(phrase.signs), names)
            if not any(either.branches):
                raise TemplateError(0, "it is empty")
        with _blaming(f"the text of phrase {number + 1}", phrase.text or ""):
            for slot in SLOT_IN_TEXT.finditer(phrase.text or ""):
                if slot[2].strip() not in names:
                    raise TemplateError(slot.end(1), f"its signs have no slot {slot[0].strip():.60}")
        return either

    def _either(self, choice: Choice, names: set[str]) -> Either:
        branches: list[list[Item]] = []
        for branch in choice.branches:
            branches.append([])
            for part in branch:
                if isinstance(part, Choice):
                    branches[-1].append(self._either(part, names))
                elif isinstance(part, Slot):
                    names.add(part.name)
                    branches[-1].append(Fill(part.name, self._filler(part)))
                else:
                    readings = [list(map(_in_any_form, words)) for words in self._readings(part.tokens)]
                    branches[-1] += [Either(readings)] if len(readings) > 1 else readings[0]
        return Either(branches)

    def _readings(self, tokens: Sequence[Token]) -> list[list[Word]]:
        readings = self._lexicon.readings(tokens)
        self.units.update(ord(unit) for words in readings for word in words for unit in word.units)
        return readings

    def _filler(self, slot: Slot) -> Filler:
        name = slot.list_name
        if name in self._lists and name not in self._fillers:
            raise TemplateError(slot.place, f"the list {name!r:.60} is empty")
        if name not in self._fillers:
            if name not in _FREE_SLOTS:
                known = ", ".join([*self._lists, *_FREE_SLOTS])
                raise TemplateError(slot.place, f"there is no list {name!r:.60}. The lists are {known:.200}")
            self._fillers[name] = AnyOf(_FREE_SLOTS[name])
            self.units.add(CHARACTERS.index(_FREE_SLOTS[name][0]))
        return self._fillers[name]


def _in_any_form(word: Word) -> Item:
    return Either([[form] for form in forms]) if len(forms := word.forms()) > 1 else word


@contextmanager
def _blaming(where: str, text: str) -> Iterator[None]:
    try:
        yield
    except TemplateError as error:
        message = f"In {where}, {text!r:.120}, at character {error.place + 1}: {error}."
        raise SignserveError("bad_grammar", message) from None


def compile_grammar(grammar: Grammar, model: Model[Any] | None = None, scorer: Any = None) -> Steps[CompiledGrammar]:
    """Raises `bad_grammar`, which names the phrase and the place. Without a model, words can only be spelled."""
    lexicon = Lexicon(model, scorer)
    compiler = _Compiler(grammar, lexicon)
    for name in grammar.lists:
        yield from compiler.entries(name)
    phrases = [Phrase(signs=each) if isinstance(each, str) else each for each in grammar.phrases]
    compiled, characters = [], 0
    for number, phrase in enumerate(phrases):
        compiled.append(compiler.phrase(number, phrase))
        if (characters := characters + len(phrase.signs)) > _CHARACTERS_A_STEP:
            characters = 0
            yield None
    return CompiledGrammar(phrases, Graph(compiled), lexicon.signs, alphabet_of(compiler.units))


@lru_cache(16)
def spelled_list(words: tuple[str, ...]) -> CompiledGrammar:
    """A grammar whose phrases are these words, which are in capitals."""
    return run_steps(compile_grammar(Grammar(phrases=["{word}"], lists={"word": list(words)})))


class GrammarCache:
    """The grammars that were used last, by their JSON and the signs that they were compiled for."""

    def __init__(self) -> None:
        self._compiled: OrderedDict[Hashable, tuple[CompiledGrammar, int]] = OrderedDict()
        self._lock = threading.Lock()

    def compile(self, content: bytes, model: Model[Any], scorer: Any) -> Steps[CompiledGrammar]:
        yield None  # so that the event loop does none of it
        key = hashlib.sha256(content).digest(), model, tuple(scorer.words)
        with self._lock:
            if key in self._compiled:
                self._compiled.move_to_end(key)
                return self._compiled[key][0]
        compiled = yield from compile_grammar(Grammar.parse(content), model, scorer)
        with self._lock:
            self._compiled[key] = compiled, max(len(content), _BYTES_A_NODE * len(compiled.graph), _MIN_BYTES)
            while len(self._compiled) > 1 and sum(size for _, size in self._compiled.values()) > _CACHED_BYTES:
                self._compiled.popitem(last=False)
        return compiled
