import errno
import io
import os
import subprocess
import sys
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from benchmarks.faults.hostile_files import padded_vocabulary
from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve.runtime.steps import run_steps
from signserve.vocabulary.archive import pack
from signserve.vocabulary.glosses import clean_gloss
from signserve.vocabulary.layout import Example
from signserve.vocabulary.store import VocabularyStore
from tests import made_up

EXAMPLE = Example("größe/../<b>", made_up.track())
WRITER = """
import sys, pathlib
from signserve.vocabulary.layout import Example
from signserve.vocabulary.store import VocabularyStore
from tests import made_up
store, example = VocabularyStore(pathlib.Path(sys.argv[1]), 10**6), Example("x", made_up.track(fps=5))
for _ in range(int(sys.argv[2])):
    print(store.add("mine", example), flush=True)
"""


@pytest.fixture
def store(tmp_path):
    store = VocabularyStore(tmp_path, 3)
    store.set_head("mine", ["book"])
    return store


def export(store):
    listing = store.listing("mine")
    return pack(listing.head, {store.example_path("mine", each): True for each in listing.examples})


def writer(folder, count):
    command = [sys.executable, "-c", WRITER, folder, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[3])


def test_an_example_is_kept_whole_and_outlives_a_change_of_glosses(store, tmp_path):
    track = made_up.track()
    track.points[..., 2:] = np.where(np.isnan(track.points[..., :2]), np.nan, (-0.25, 0.75))
    example_id = store.add("mine", Example(EXAMPLE.gloss, track))
    store.set_head("mine", [])
    again = run_steps(VocabularyStore(tmp_path, 3).example("mine", example_id))
    assert again.gloss == EXAMPLE.gloss
    np.testing.assert_allclose(again.track.points, track.points, atol=1e-5)


def test_processes_writing_at_once_lose_nothing(store, tmp_path):
    ids = [line for process in [writer(tmp_path, 15) for _ in range(3)] for line in process.communicate()[0].split()]
    assert len(ids) == 45 and list(store.listing("mine").examples) == sorted(ids)


def test_a_kill_loses_no_example_that_was_acknowledged(store, tmp_path):
    acknowledged = set()
    for attempt in range(10):
        with writer(tmp_path, 10**6) as process:
            acknowledged.add(process.stdout.readline().strip())
            time.sleep(0.0013 * attempt)
            process.kill()
            acknowledged.update(line for line in process.stdout.read().split() if len(line) == 24)
    stored = store.listing("mine").examples
    assert acknowledged <= set(stored)
    assert all(run_steps(store.example("mine", each)).gloss == "x" for each in stored)


def test_a_full_disk_loses_nothing(store, monkeypatch):
    store.add("mine", EXAMPLE)
    before = store.listing("mine")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for change in (lambda: store.add("mine", EXAMPLE), lambda: store.set_head("mine", [])):
        with pytest.raises(SignserveError, match="No space left"):
            change()
    assert store.listing("mine") == before


def test_export_and_import(store):
    store.add("mine", EXAMPLE)
    exported = export(store)
    store.restore("copy", io.BytesIO(exported))
    assert store.listing("copy").head.glosses == ("book",)
    assert store.listing("copy").examples.keys() == store.listing("mine").examples.keys()
    with pytest.raises(SignserveError, match="already"):
        store.restore("mine", io.BytesIO(exported))


def test_an_import_never_takes_the_place_of_examples_whose_glosses_are_lost(store, tmp_path):
    exported, example_id = export(store), store.add("mine", EXAMPLE)
    (tmp_path / "vocabularies/mine/vocabulary.json").unlink()
    with pytest.raises(SignserveError, match="already"):
        store.restore("mine", io.BytesIO(exported))
    assert run_steps(store.example("mine", example_id)).gloss == EXAMPLE.gloss


def test_a_bad_import_creates_nothing(store):
    store.add("mine", EXAMPLE)
    spoilt = io.BytesIO(export(store))
    with zipfile.ZipFile(spoilt, "a") as archive:
        archive.writestr(f"examples/{'0' * 24}.json", "{}")
    for file in (spoilt, io.BytesIO(export(store)[:-40]), io.BytesIO(b"text")):
        with pytest.raises(SignserveError) as caught:
            store.restore("copy", file)
        assert caught.value.status == 422 and store.names() == ["mine"]


def test_a_newer_format_is_neither_read_nor_overwritten(store, tmp_path):
    head = tmp_path / "vocabularies/mine/vocabulary.json"
    head.write_text('{"format_version": 3}')
    for use in (
        lambda: store.listing("mine"),
        lambda: store.set_head("mine", []),
        lambda: store.add("mine", EXAMPLE),
    ):
        with pytest.raises(SignserveError, match="Upgrade"):
            use()
    assert head.read_text() == '{"format_version": 3}'


def test_the_limit_on_examples(store):
    for _ in range(3):
        store.add("mine", EXAMPLE)
    with pytest.raises(SignserveError, match="at most 3"):
        store.add("mine", EXAMPLE)


@pytest.mark.parametrize("name", ["", "..", "a/b", "Mine", "a\n", "x" * 65])
def test_bad_names(store, name):
    with pytest.raises(SignserveError, match="name is"):
        store.set_head(name, [])


def test_glosses_are_tidied_or_refused():
    assert clean_gloss("  gro\u0308ße \n x ") == "größe x"
    for text in ("", " ", "a\0", "\ud800", "x" * 101, None):
        with pytest.raises(SignserveError):
            clean_gloss(text)


@pytest.mark.parametrize(
    ("method", "cause"),
    [(zipfile.ZIP_BZIP2, "bzip2"), (zipfile.ZIP_LZMA, "LZMA"), (zipfile.ZIP_DEFLATED, "unpacks to")],
)
def test_a_small_file_that_unpacks_to_much_is_refused_unopened(store, tmp_path, method, cause):
    padding = 33 << 20 if method == zipfile.ZIP_DEFLATED else 1 << 20
    content = padded_vocabulary(b'{"gloss": "x"}', 2, padding, method)
    with pytest.raises(SignserveError, match=cause):
        store.restore("copy", io.BytesIO(content))
    assert {path.name for path in (tmp_path / "vocabularies").iterdir()} == {".locks", "mine"}


@pytest.mark.slow
def test_an_example_of_any_size_that_was_stored_can_be_imported(store):
    points = np.random.default_rng(0).random((7000, 75, 4), np.float32)
    example_id = store.add("mine", Example("long", Track(np.arange(7000) * 17.0, points, 640, 480)))
    exported = io.BytesIO(export(store))
    assert max(member.file_size for member in zipfile.ZipFile(exported).infolist()) > 17_000_000
    store.restore("copy", exported)
    assert list(store.listing("copy").examples) == [example_id]


def test_what_a_kill_left_is_removed_but_not_an_import_under_way(store, tmp_path):
    root = tmp_path / "vocabularies"
    for name in (".k3j_x9ab.tmp", f".{'0' * 32}.deleted", ".dead.k3j_x9ab.tmp", ".mine.k3j_x9ab.tmp"):
        (root / name / "new").mkdir(parents=True)
    with FileLock(root / ".locks/mine"):
        store.remove_leftovers()
    assert {path.name for path in root.iterdir()} == {".locks", "mine", ".mine.k3j_x9ab.tmp"}


def test_an_example_that_was_stored_with_its_hands_swapped_is_read_as_uploads_are(store):
    points = EXAMPLE.track.points[:, [*range(33), *range(54, 75), *range(33, 54)]]
    example_id = store.add("mine", Example("x", replace(EXAMPLE.track, points=points)))
    np.testing.assert_allclose(
        run_steps(store.example("mine", example_id)).track.points, EXAMPLE.track.points, atol=1e-5
    )
