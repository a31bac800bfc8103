"""Writes the results page from its template, and the tables that other pages repeat from it."""

import platform
import re
import shutil
import subprocess
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.figures import Table

TEMPLATE = Path(__file__).with_name("results.template.md")
_REPEATING = ("README.md", "docs/training.md")
_REPEATED = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def setting() -> Table:
    """What the figures are of. Changes to the docs and the tests leave it as it is."""
    last = ["git", "log", "-1", "--format=%h", "--", "server", "models", "training", "constraints.txt"]
    commit = subprocess.run(last, cwd=TEMPLATE.parents[1], check=True, capture_output=True, text=True).stdout.strip()
    cpu = dict(re.findall(r"(?m)^(model name|cpu family)\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8")))
    table = Table("setting", ["Code", "Processor", "Cores", "Python", "ONNX Runtime", "PyTorch"])
    versions = platform.python_version(), version("onnxruntime"), version("torch")
    table.add(f"`{commit}`", ", family ".join(sorted(cpu.values(), reverse=True)), psutil.cpu_count(), *versions)
    return table


def write_pages(tables: Mapping[str, Table], pictures: Path, root: Path) -> None:
    """`pictures` has each one that the template shows."""
    template = TEMPLATE.read_text(encoding="utf-8")
    page = re.sub(r"\{\{(\w+)\}\}", lambda found: tables[found[1]].markdown(), template)
    (root / "docs" / "results.md").write_text(page, encoding="utf-8")
    for name in re.findall(r"\(images/(\w+\.png)\)", template):
        shutil.copyfile(pictures / name, root / "docs" / "images" / name)
    repeated = {"headlines": _headlines(tables), "few_clips": tables["few_clips"]}
    for path in (root / name for name in _REPEATING):
        text = path.read_text(encoding="utf-8")
        text = _REPEATED.sub(lambda found: f"{found[1]}{repeated[found[2]].markdown()}\n{found[3]}", text)
        path.write_text(text, encoding="utf-8")


def _headlines(tables: Mapping[str, Table]) -> Table:
    table = Table("headlines", ["What a new user meets", "Result"])
    for label, name, row, column in (
        (
            "A beginner's sign at a webcam is captioned right",
            "captions",
            "Beginners' signs that are captioned right",
            1,
        ),
        ("A beginner's sign gets a wrong caption", "captions", "Beginners' signs that get a wrong caption", 1),
        ("False captions a minute while people only talk", "captions", "Captions a minute in talk", 1),
        ("Word error rate on one person's sentences, with no grammar", "sentences", "Word error rate", 2),
        ("That person's sentence is found among 300 listed phrases", "real_grammars", "A sentence, of 300 phrases", 2),
        ("That person's spelled word is found among 1,000", "real_grammars", "A spelled word, of 1,000 words", 2),
        ("A new sign, taught with three clips, is named right among 30", "few_clips", "3", 1),
        ("Webcams captioned at once on two cores of a recent server", "held", "Cameras", 1),
    ):
        table.add(label, tables[name].cell(row, tables[name].columns[column]))
    return table
