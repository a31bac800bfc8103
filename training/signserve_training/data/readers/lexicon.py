"""What is known of a language's words: which are one sign, how common each is, and named vocabularies.

A lexicon is a folder with two tables:

    signs.csv    `glosses`: those of one sign, parted by `|`. `word#1` is variant 1 of a word, and `word` variant 0.
                 `also`: words that have a sign of their own, and that some signers make in this way too.
                 `aliases`: more words for it, which need no clips and come after its others.
    words.csv    `gloss`, `zipf` (log10 of its uses in a billion words), and a column for each vocabulary,
                 which has the words whose cell is not empty.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from signserve.errors import SignserveError
from signserve.vocabulary.glosses import tidy_gloss
from signserve_training.data.readers.csv_table import Row, read_table

LEXICONS = Path(__file__).parents[2] / "lexicons"

Form = tuple[str, str]  # a gloss and a variant: one word, made in one way


@dataclass(frozen=True)
class Lexicon:
    """`signs` has, for each form that shares its sign, the first form of that sign, by which the words go."""

    signs: dict[Form, Form] = field(default_factory=dict)
    also: dict[Form, list[str]] = field(default_factory=dict)
    aliases: dict[Form, list[str]] = field(default_factory=dict)
    zipf: dict[str, float] = field(default_factory=dict)
    vocabularies: dict[str, list[str]] = field(default_factory=dict)

    def sign_of(self, form: Form) -> Form:
        """To a lexicon, a clip that names no variant is of variant 0."""
        if not self.signs:
            return form
        form = form[0], form[1] or "0"
        return self.signs.get(form, form)


def read_lexicon(name_or_folder: str | None) -> Lexicon:
    if not name_or_folder:
        return Lexicon()
    shipped = {path.name: path for path in LEXICONS.iterdir()}
    folder = shipped.get(name_or_folder, Path(name_or_folder))
    signs: dict[Form, Form] = {}
    also: dict[Form, list[str]] = {}
    aliases: dict[Form, list[str]] = {}
    for row in _rows(folder / "signs.csv", {"glosses"}):
        forms = [_form(text) for text in row.cells["glosses"].split("|")]
        if again := [gloss for gloss, variant in forms if (gloss, variant) in signs]:
            raise SignserveError(
                "bad_table", f"{row.place}: {again[0]!r} is in an earlier sign too. Join the two rows."
            )
        signs |= dict.fromkeys(forms, forms[0])
        for heading, column in (("also", also), ("aliases", aliases)):
            column[forms[0]] = [tidy_gloss(word) for word in row.first(heading).split("|") if word.strip()]
    words = {tidy_gloss(row.cells["gloss"]): row for row in _rows(folder / "words.csv", {"gloss", "zipf"})}
    names = [name for name in next(iter(words.values())).cells if name not in ("", "gloss", "zipf")]
    vocabularies = {name: [gloss for gloss, row in words.items() if row.cells[name]] for name in names}
    return Lexicon(signs, also, aliases, {gloss: _zipf(row) for gloss, row in words.items()}, vocabularies)


def _rows(path: Path, headings: set[str]) -> list[Row]:
    rows = read_table(path, headings.issubset, None).rows if path.is_file() else []
    if not rows:
        raise SignserveError("bad_table", f"A lexicon needs {path}, with rows under {', '.join(sorted(headings))}.")
    return rows


def _form(text: str) -> Form:
    gloss, mark, variant = text.rpartition("#")
    return (tidy_gloss(gloss), variant.strip()) if gloss and mark else (tidy_gloss(text), "0")


def _zipf(row: Row) -> float:
    text = row.cells["zipf"].replace(",", ".")
    if not re.fullmatch(r"\d(\.\d+)?", text):
        raise SignserveError("bad_table", f"{row.place}: zipf is {text!r}; write a number from 0 to 9, such as 4.5.")
    return float(text)
