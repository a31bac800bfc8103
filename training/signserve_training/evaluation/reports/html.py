"""Reports as plain pages. A cell is always text."""

from collections.abc import Iterable, Sequence
from html import escape

_HEAD = '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
_STYLE = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem}"
    "table{border-collapse:collapse}td,th{padding:.2rem .8rem;border-bottom:1px solid #ccc;text-align:left}"
    "svg{max-width:100%;height:auto}"
)


def page(title: str, sections: Iterable[str]) -> str:
    return "\n".join([f"{_HEAD}<title>{escape(title)}</title><style>{_STYLE}</style>", *sections, "</html>\n"])


def section(title: str, rows: Sequence[Sequence[str]]) -> str:
    """A table under a heading. Its first row is the header."""

    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "\n".join([line(rows[0], "th"), *(line(row, "td") for row in rows[1:])])
    return f"<h2>{escape(title)}</h2>" + (f"<table>{body}</table>" if len(rows) > 1 else "<p>None.</p>")
