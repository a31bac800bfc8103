"""The manual's links and commands, and the figures that it repeats."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from benchmarks.figures import Table, percent, ratio, share
from benchmarks.pages import TEMPLATE
from signserve.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RESULTS = ROOT / "docs/results.md"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page):
    blocks = "".join(re.findall(r"(?s)```(?:sh|console)\n(.*?)```", page.read_text())).replace("\\\n", "")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^[$ ]*signserve ([^>\n]*)", blocks)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_each_command_has_the_flags_that_the_manual_gives_it():
    root = get_command(app)
    found = [words for page in PAGES for words in commands(page)]
    assert len(found) > 30
    for words in found:
        command = root
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words).close()


def test_the_results_page_is_its_template_with_tables():
    assert re.sub(r"(?m)(^\|.*\n)+", "", RESULTS.read_text()) == re.sub(r"\{\{\w+\}\}\n", "", TEMPLATE.read_text())


@pytest.mark.parametrize("name", ["README.md", "docs/training.md"])
def test_a_repeated_figure_is_on_the_results_page(name):
    (table,) = re.findall(r"(?s)<!-- results: \w+ -->\n(.*?)<!-- end -->", (ROOT / name).read_text())
    cells = [cell for row in table.splitlines()[2:] for cell in row.strip("| ").split(" | ")[1:]]
    assert cells and all(f"| {cell} |" in RESULTS.read_text() for cell in cells)


def test_intervals():
    assert share([True] * 12 + [False] * 3) == "80% (55–93)"
    assert share([False] * 1000) == "0.0% (0.0–0.4)"
    assert percent([(0, 10), (10, 10)]) == "50% (0–100)"  # two groups, and not twenty trials
    assert ratio([(3, 1), (6, 2), (30, 10)], "×") == "3.0× (3.0–3.0)"
    with pytest.raises(ValueError, match="2 columns"):
        Table("name", ["a", "b"]).add(1)
