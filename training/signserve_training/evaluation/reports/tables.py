"""An evaluation's rows for each clip, sign, signer and confusion, and the files that hold them."""

import json
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Any

from signserve.cli.outputs import OutputFiles
from signserve.errors import SignserveError
from signserve.tables import csv_line
from signserve_training.data.dataset import Split
from signserve_training.evaluation.reports.html import page, section
from signserve_training.evaluation.reports.statistics import error_rate, interval
from signserve_training.evaluation.results import ClipResult
from signserve_training.grouping import grouped

Rows = list[dict[str, Any]]

_MAX_SHOWN = 500  # rows of a table in the report


def rates(results: Sequence[ClipResult]) -> dict[str, Any]:
    low, high = interval(results)
    counts = {"clips": len(results), "words": sum(r.words for r in results), "errors": sum(r.errors for r in results)}
    return {**counts, "error_rate": round(error_rate(results), 4), "low": round(low, 4), "high": round(high, 4)}


def tables(results: Sequence[ClipResult], trained_as: Sequence[Split | None]) -> dict[str, Rows]:
    """Each has its worst rows first, but for the clips."""
    scored = [each for each in results if each.words]
    by_signer = grouped(scored, lambda each: each.clip.signer or "")
    confusions = Counter(pair for each in scored for pair in _mistakes(each))
    signed = Counter(gloss for each in scored for gloss in each.expected)
    missed = Counter(gloss for gloss, _ in confusions.elements())
    signs = [
        {"sign": sign, "count": count, "errors": missed[sign], "error_rate": round(missed[sign] / count, 4)}
        for sign, count in signed.items()
    ]
    signers = [{"signer": signer, **rates(own)} for signer, own in by_signer.items()]
    return {
        "signers": sorted(signers, key=lambda row: -row["error_rate"]),
        "signs": sorted(signs, key=lambda row: (-missed[row["sign"]] / signed[row["sign"]], row["sign"])),
        "confusions": [{"signed": a, "taken_for": b, "count": count} for (a, b), count in confusions.most_common()],
        "clips": list(map(_clip_row, results, trained_as)),
    }


def _clip_row(result: ClipResult, trained_as: Split | None) -> dict[str, Any]:
    return {
        "clip": result.clip.name,
        "signer": result.clip.signer,
        "in_training": trained_as,
        "expected": " ".join(result.expected),
        "answer": " ".join(result.answer),
        **{name: getattr(result, name) for name in ("errors", "words", "confidence", "declined")},
    }


def _mistakes(result: ClipResult) -> list[tuple[str, str]]:
    """What was signed, and what it was taken for. Either is empty where a word was lost or added."""
    pairs: list[tuple[str, str]] = []
    edits = SequenceMatcher(None, result.expected, result.answer, autojunk=False).get_opcodes() if result.errors else []
    for kind, first, last, start, end in edits:
        if kind != "equal":
            pairs += zip_longest(result.expected[first:last], result.answer[start:end], fillvalue="")
    return pairs


def check_files(folder: Path, outputs: OutputFiles, *, with_tables: bool) -> None:
    """Raises unless `write_files` may write all of them."""
    if folder.is_file():
        raise SignserveError("file_exists", f"{folder} is a file. Name a folder.")
    for name in ("evaluation.json", "evaluation.html", *(f"{name}.csv" for name in tables([], []) if with_tables)):
        outputs.check(folder / name)


def write_files(
    folder: Path, outputs: OutputFiles, summary: dict[str, Any], lines: Sequence[str], found: dict[str, Rows]
) -> None:
    """`lines` say the summary in words."""
    outputs.write(folder / "evaluation.json", json.dumps({**summary, **found}, indent=1).encode())
    sections = [f"<h1>{escape(summary['model'])}</h1>", *(f"<p>{escape(line)}</p>" for line in lines)]
    for name, rows in found.items():
        cells = [list(rows[0]) if rows else [], *(list(row.values()) for row in rows)]
        outputs.write(
            folder / f"{name}.csv",
            "".join(f"{csv_line(row)}\r\n" for row in cells).encode("utf-8-sig", "backslashreplace"),
        )
        shown = [["" if cell is None else str(cell) for cell in row] for row in cells[: _MAX_SHOWN + 1]]
        sections.append(section(name.capitalize() + (f", the first {_MAX_SHOWN}" * (len(rows) > _MAX_SHOWN)), shown))
    outputs.write(folder / "evaluation.html", page("Evaluation", sections).encode(errors="backslashreplace"))
