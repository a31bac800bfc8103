"""Parses a phrase's template: `(a|b)` is a choice, `[a]` is optional, and `{list}` or `{list:name}` is a slot."""

import re
from dataclasses import dataclass
from typing import NamedTuple

_TOKEN = re.compile(r"\{[^{}]*\}|(?:\\.|[^\s()\[\]{}|\\])+|\S", re.DOTALL)
_CLOSING = {"(": ")", "[": "]"}
_MAX_DEPTH = 16
_MAX_SLOTS = 32


class TemplateError(Exception):
    """`place` counts characters from 0."""

    def __init__(self, place: int, fault: str) -> None:
        super().__init__(fault)
        self.place = place


class Token(NamedTuple):
    text: str
    place: int


@dataclass(frozen=True)
class Words:
    """Plain words in a row, which the vocabulary will part into signs."""

    tokens: list[Token]


@dataclass(frozen=True)
class Slot:
    list_name: str
    name: str
    place: int


@dataclass(frozen=True)
class Choice:
    """An optional part is a choice with an empty branch."""

    branches: list[list["Part"]]


Part = Words | Slot | Choice


def parse_template(text: str) -> Choice:
    """Raises `TemplateError`. A backslash makes the next character a plain one."""
    whole = Choice([[]])
    open_groups = [(whole, Token("", 0))]
    slots = 0
    for found in _TOKEN.finditer(text):
        token = Token(found[0], found.start())
        group, opening = open_groups[-1]
        branch = group.branches[-1]
        if token.text in _CLOSING:
            if len(open_groups) > _MAX_DEPTH:
                raise TemplateError(token.place, f"brackets may be nested {_MAX_DEPTH} deep")
            branch.append(inner := Choice([[]]))
            open_groups.append((inner, token))
        elif token.text == "|":
            group.branches.append([])
        elif token.text == _CLOSING.get(opening.text):
            group.branches.extend([[]] if token.text == "]" else [])
            open_groups.pop()
        elif token.text in (")", "]", "}"):
            raise TemplateError(token.place, f"this {token.text} closes nothing")
        elif token.text in ("{", "\\"):
            raise TemplateError(token.place, "this { is never closed" if token.text == "{" else "a \\ ends the phrase")
        elif token.text.startswith("{"):
            if (slots := slots + 1) > _MAX_SLOTS:
                raise TemplateError(token.place, f"a phrase may have {_MAX_SLOTS} slots")
            list_name, _, name = (part.strip() for part in token.text[1:-1].partition(":"))
            branch.append(Slot(list_name, name or list_name, token.place))
        else:
            if not (branch and isinstance(words := branch[-1], Words)):
                branch.append(words := Words([]))
            words.tokens.append(Token(re.sub(r"\\(.)", r"\1", token.text), token.place))
    if len(open_groups) > 1:
        opening = open_groups[-1][1]
        raise TemplateError(opening.place, f"this {opening.text} is never closed")
    return whole
