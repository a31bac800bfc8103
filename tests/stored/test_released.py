"""A program written against a release keeps working. Lines are added to `released.txt`, and never taken out."""

from pathlib import Path

from tests.stored.surface import surface


def test_no_released_name_has_gone(server):
    released = set(Path(__file__).with_name("released.txt").read_text().splitlines())
    assert sorted(released - surface(server)) == []
