"""Options that mean nothing, which are ignored with a warning, and those that are given twice, which are refused."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import BaseModel

from signserve.errors import SignserveError
from signserve.protocol import Notice
from signserve.schemas import LISTED_OPTIONS, Options, VerifyOptions

_MAX_WARNINGS = 8
_SINGLE = {*VerifyOptions.model_fields, "format", "progress", "files", "media", "keypoints"} - set(LISTED_OPTIONS)


def refuse_repeats(given: Iterable[str]) -> None:
    """Raises `bad_request` for an option that takes one value, and is among the `given` names twice."""
    for name, count in Counter(given).items():
        if count > 1 and name in _SINGLE:
            advice = " To use several, make one vocabulary that `extends` them." * (name == "vocabulary")
            raise SignserveError(
                "bad_request", f"The option `{name}` is given {count} times, and takes one value.{advice}"
            )


def unknown_options(given: Iterable[str], options: BaseModel) -> list[Notice]:
    """One for each of the `given` names that `options` has no field for."""
    known = list(type(options).model_fields)
    unknown = [name[:60] for name in dict.fromkeys(given) if name not in known]
    return [_warning(name, known) for name in unknown[:_MAX_WARNINGS]]


def unused_hotwords(options: Options) -> list[Notice]:
    """A warning if some are spelled words, while no spelling is read."""
    if options.reads_spelling or not (spelled := [word for word in options.hotwords if word.isupper()]):
        return []
    fault = f"A hotword in capitals, such as {spelled[0]!r:.60}, is a spelled word, and `spelling` is off."
    return [Notice(code="unused_hotwords", message=f"{fault} Set spelling=auto, or write a sign in small letters.")]


def _warning(name: str, known: list[str]) -> Notice:
    near = get_close_matches(name.lower(), known, 1)
    advice = f"Did you mean `{near[0]}`?" if near else f"The options are {', '.join(known)}."
    return Notice(code="unknown_option", message=f"There is no option {name!r} here, so it was ignored. {advice}")
