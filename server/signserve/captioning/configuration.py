"""What a stream is set to, and how a `configure` message changes that."""

from dataclasses import dataclass

from pydantic import ValidationError
from pydantic_core import to_json

from signserve.errors import SignserveError, explain
from signserve.grammars import MAX_BRACKETS
from signserve.jsontext import load_json
from signserve.option_names import unused_hotwords
from signserve.protocol import ConfigureMessage, Notice, unknown_type
from signserve.schemas import Options

_CHANGEABLE = ("grammar", "vocabulary", "glosses", "hotwords", "spelling")


@dataclass(frozen=True)
class Configuration:
    """`grammar` is its JSON."""

    options: Options
    grammar: bytes | None = None

    @property
    def warnings(self) -> list[Notice]:
        return [] if self.grammar else unused_hotwords(self.options)

    def changed(self, message: ConfigureMessage) -> "Configuration":
        """A field that is null goes back to its default, and one that is left out stays. Raises `bad_message`."""
        try:
            fields = load_json(message.text, few_lists=MAX_BRACKETS)
        except SignserveError as error:
            raise SignserveError("bad_message", error.message) from error
        if not isinstance(fields, dict) or fields.pop("type", None) != "configure":
            raise unknown_type()
        if others := [name for name in fields if name not in _CHANGEABLE]:
            fault = f"`configure` changes {', '.join(_CHANGEABLE)}, and not {others[0]!r:.60}."
            raise SignserveError("bad_message", f"{fault} Open another stream for other options.")
        grammar = self.grammar
        if "grammar" in fields:
            grammar = None if (given := fields.pop("grammar")) is None else to_json(given)
        try:
            merged = {name: value for name, value in (dict(self.options) | fields).items() if value is not None}
            options = type(self.options).model_validate(merged)
        except ValidationError as error:
            raise SignserveError("bad_message", f"In `configure`, {explain(error.errors())}.") from error
        return Configuration(options, grammar)
