"""A grammar as an app writes it. `docs/grammars.md` has the syntax."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, ValidationError

from signserve.errors import SignserveError, explain
from signserve.jsontext import load_json

MAX_GRAMMAR_BYTES = 4 << 20
MAX_PHRASES = 20_000
MAX_ENTRIES = 200_000  # of all the lists together
MAX_TEMPLATE_TEXT = 1_000_000  # characters, in the `signs` of all the phrases together
MAX_BRACKETS = MAX_TEMPLATE_TEXT // 2
_MAX_LISTS = 200
_MAX_LENGTH = 1000

Template = Annotated[str, Field(max_length=_MAX_LENGTH)]


class Phrase(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    signs: Template = Field(description="Words, with (a|b) for a choice, [a] for an option and {list} for a slot.")
    id: Template | None = Field(None, description="By default `signs`.")
    text: Template | None = Field(
        None, description="With {list} for a slot's words. By default the words that were signed."
    )


def load_grammar_json(content: bytes) -> Any:
    """Raises `bad_grammar` or `too_large`."""
    if len(content) > MAX_GRAMMAR_BYTES:
        raise SignserveError("too_large", f"A grammar may have {MAX_GRAMMAR_BYTES:,} bytes of JSON.", 413)
    try:
        return load_json(content, few_lists=MAX_BRACKETS)
    except SignserveError as error:
        raise SignserveError("bad_grammar", f"The grammar is not JSON. {error}") from error


def _kind(phrase: Any) -> str:
    return "text" if isinstance(phrase, str) else "object"


AnyPhrase = Annotated[Annotated[Template, Tag("text")] | Annotated[Phrase, Tag("object")], Discriminator(_kind)]


class Grammar(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    phrases: list[AnyPhrase] = Field(min_length=1, max_length=MAX_PHRASES, fail_fast=True)
    lists: dict[str, Annotated[list[Annotated[str, Field(max_length=100)]], Field(fail_fast=True)]] = Field(
        {}, max_length=_MAX_LISTS
    )

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Raises `bad_grammar` or `too_large`."""
        try:
            grammar = cls.model_validate(load_grammar_json(content))
        except ValidationError as error:
            shape = 'A grammar is {"phrases": […], "lists": {"NAME": […]}}.'
            raise SignserveError("bad_grammar", f"In the grammar, {explain(error.errors())}. {shape}") from error
        if (count := sum(map(len, grammar.lists.values()))) > MAX_ENTRIES:
            raise SignserveError("bad_grammar", f"The lists have {count:,} entries, and may have {MAX_ENTRIES:,}.")
        if (
            count := sum(len(each if isinstance(each, str) else each.signs) for each in grammar.phrases)
        ) > MAX_TEMPLATE_TEXT:
            fault = f"The phrases have {count:,} characters, and may have {MAX_TEMPLATE_TEXT:,}."
            raise SignserveError("bad_grammar", f"{fault} Move long choices into lists.")
        return grammar
