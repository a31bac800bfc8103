"""Tells which of a label table's columns serves for what, by its heading and by what it holds."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import get_args

from signserve.errors import SignserveError
from signserve.tables import heading_key, heading_words
from signserve_training.data.dataset import SPLIT_NAMES
from signserve_training.data.readers.csv_table import Row, Table
from signserve_training.data.readers.time_columns import is_time
from signserve_training.data_formats import Role

Columns = dict[Role, str]  # each role's key among the table's headings

_TIME = "(frame)?({})(time)?(s|sec|seconds|ssmsec|hhmmssms|ms|msec|milliseconds|frame)?"
# Whole keys, the likeliest first.
_USUAL: dict[Role, tuple[str, ...]] = {
    "file": ("file", "filename", "path", "filepath", "video", "clip", "videoid", "clipid", "id"),
    "gloss": ("gloss", "sign", "label", "word", "class"),
    "signer": ("signer", "signerid", "participant", "participantid", "person", "subject"),
    "split": ("split", "signersplit"),
    "variant": ("variant",),
    "start": (_TIME.format("start|begin|onset"),),
    "end": (_TIME.format("end|stop|offset"),),
    "duration": (_TIME.format("duration"),),
}
_SENTENCE = ("glosses", "sentence", "annotation")
# Failing those, a heading that has one of these words will do, if its cells fit the role.
_WORDS: dict[Role, str] = {
    "file": "(video|clip|media|recording|movie|file|path|sample)(file)?(name|path|id)?|name",
    "gloss": "(id)?gloss[a-z]?",
    "signer": "(signer|participant|person|subject|user|speaker|performer|actor|informant)(id|name)?",
    "start": "t?start|begin|onset|from",
    "end": "t?end|stop|offset|to|finish",
    "duration": "duration|dur",
}
_SAMPLE = 50  # rows


def is_header(named: Mapping[Role, str], keys: set[str]) -> bool:
    """Whether a row has something like a heading for the file, and another for the gloss."""

    def like(role: Role, *more: str) -> set[str]:
        pattern = "|".join([*_USUAL[role], f".*({_WORDS[role]}).*", *more, heading_key(named.get(role) or role)])
        return {key for key in keys if re.fullmatch(pattern, key)}

    files, glosses = like("file"), like("gloss", *_SENTENCE)
    return bool(files and glosses and len(files | glosses) > 1)


def file_column(table: Table, named: Mapping[Role, str], is_here: Callable[[str], bool]) -> str:
    """Of the columns that may name files, the first of those that name the most which are here."""
    if "file" in named:
        return _named(table, "file", named["file"])
    sample = table.rows[:: len(table.rows) // _SAMPLE + 1]
    if not (keys := [*_usual(table, _USUAL["file"]), *_worded(table, "file")]):
        raise _lacking(table, "file")
    return max(keys, key=lambda key: sum(is_here(row.cells[key]) for row in sample))


def find_columns(table: Table, file: str, named: Mapping[Role, str], *, sentences: bool) -> Columns:
    """`table` has only the rows that name a file, so no total or unit. A doubt is put to the user."""
    columns: Columns = {"file": file}
    columns |= {role: _named(table, role, heading) for role, heading in named.items() if heading and role != "file"}
    for role in get_args(Role):
        if role in named or role in columns or (role == "duration" and ("end" in columns or "start" not in columns)):
            continue
        usual = (*_SENTENCE, *_USUAL[role]) if sentences and role == "gloss" else _USUAL[role]
        free = [key for key in _usual(table, usual) if key not in columns.values()]
        others = (key for key in _worded(table, role) if key not in columns.values())
        keys = free[:1] or list(filter(partial(_fits, table.rows, role), others))
        if len(keys) > 1:
            listed = " or ".join(repr(table.headings[key]) for key in keys)
            advice = f"Name it with --column '{role}={table.headings[keys[0]]}', or none with --column {role}=."
            raise SignserveError("bad_table", f"In {table.path.name}, the {role} could be {listed}. {advice}")
        if keys:
            columns[role] = keys[0]
    if "gloss" not in columns:
        raise _lacking(table, "gloss")
    return columns


def _usual(table: Table, patterns: Sequence[str]) -> list[str]:
    return [key for pattern in patterns for key in table.headings if re.fullmatch(pattern, key)]


def _worded(table: Table, role: Role) -> list[str]:
    """A split is known by its cells alone."""

    def has_word(heading: str) -> bool:
        return role in _WORDS and any(re.fullmatch(_WORDS[role], word) for word in heading_words(heading))

    return [key for key, heading in table.headings.items() if role == "split" or has_word(heading)]


def _fits(rows: Sequence[Row], role: Role, key: str) -> bool:
    def fits(cell: str) -> bool:
        if role == "split":
            return cell.lower() in SPLIT_NAMES
        return role == "signer" or is_time(cell) != (role == "gloss")

    is_about_signer = role == "signer" and re.search("age|sex|gender|hand|level|native|region", key)
    cells = [row.cells[key] for row in rows if row.cells[key]]
    return not is_about_signer and sum(map(fits, cells)) > len(cells) / 2


def _named(table: Table, role: Role, heading: str) -> str:
    if (key := heading_key(heading)) not in table.headings:
        raise _lacking(table, role, f"no column {heading!r}")
    return key


def _lacking(table: Table, role: Role, fault: str | None = None) -> SignserveError:
    headings = ", ".join(repr(each) for each in table.headings.values() if each) or "none"
    advice = f"Name the column with --column {role}=HEADING."
    if role == "gloss" and table.headings.keys() & _SENTENCE:
        advice += " For whole sentences, use --recipe sentences."
    fault = fault or f"no column that is known to hold the {role}"
    return SignserveError("bad_table", f"{table.path.name} has {fault}. Its headings are: {headings:.600}. {advice}")
