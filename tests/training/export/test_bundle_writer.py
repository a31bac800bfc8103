import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from signserve.bundles.bundle import open_bundle
from signserve.errors import SignserveError
from signserve_training.export.bundle_writer import Destination
from tests.servers import run
from tests.stored.made_up_data import write_signs
from tests.training.runs import contents

STORED = Path(__file__).parents[2] / "stored/version1"
OLD, NEW = STORED / "bundle", STORED / "sentence-bundle"
KILLED = """
import os, shutil, sys, pathlib
from signserve_training.export.bundle_writer import Destination
calls = iter(range(int(sys.argv[3]), -1, -1))
with Destination(pathlib.Path(sys.argv[2])).writing({}) as draft:
    shutil.copytree(sys.argv[1], draft, dirs_exist_ok=True)
    sys.addaudithook(lambda event, _: event == "os.rename" and not next(calls) and os._exit(9))
"""


def replace_bundle(folder, source=NEW, force=False):
    with Destination(folder, force).writing({}) as draft:
        shutil.copytree(source, draft, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("command", "name"), [("export", "manifest.json"), ("train", "bundle/manifest.json"), ("train", "report.html")]
)
@pytest.mark.slow
def test_a_web_apps_folder_is_refused_before_any_work(command, name, tmp_path):
    (app := tmp_path / "app").joinpath(name).parent.mkdir(parents=True)
    (app / name).write_text('{"name": "My app", "icons": []}')
    before = contents(app)
    result = run(command, STORED if command == "export" else write_signs(tmp_path / "clips"), "--out", app)
    assert result.returncode == 1 and "another --out" in result.stderr and "Epoch" not in result.stderr
    assert contents(app) == before


def test_only_the_files_that_the_manifest_lists_are_replaced(tmp_path):
    folder = shutil.copytree(OLD, tmp_path / "bundle")
    (folder / "notes").mkdir()
    (folder / "notes/results.txt").write_bytes(b"mine")
    replace_bundle(folder)
    assert contents(folder) == contents(NEW) | {"notes/results.txt": b"mine"}


def test_a_file_that_is_in_the_way_is_named_and_kept(tmp_path):
    folder = shutil.copytree(OLD, tmp_path / "bundle")
    (folder / "front.onnx").write_bytes(b"mine")
    with pytest.raises(SignserveError, match=r"front\.onnx"):
        replace_bundle(folder)
    assert contents(folder) == contents(OLD) | {"front.onnx": b"mine"}


@pytest.mark.parametrize("theirs", ["manifest.json", "front.onnx", "card.md"])
def test_force_replaces_the_files_of_a_bundles_names_and_no_others(theirs, tmp_path):
    for name in (theirs, "layer3.onnx"):
        (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(SignserveError, match="--force"):
        replace_bundle(tmp_path)
    replace_bundle(tmp_path, force=True)
    assert contents(tmp_path) == contents(NEW) | {"layer3.onnx": b"mine"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("manifest.json", "Upgrade"), (".bundle-pending/manifest.json", "Upgrade"), ("card.md/notes", "is a folder")],
)
def test_force_replaces_no_newer_bundle_and_no_folder(name, cause, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content := b'{"format_version": 99}')
    with pytest.raises(SignserveError, match=cause):
        replace_bundle(tmp_path, force=True)
    assert contents(tmp_path) == {name: content}


def test_a_kill_at_any_rename_leaves_a_whole_bundle_that_can_be_replaced(tmp_path):
    names = []
    for renames in range(20):
        folder = shutil.copytree(OLD, tmp_path / str(renames))
        if not subprocess.run([sys.executable, "-c", KILLED, NEW, folder, str(renames)]).returncode:
            break
        bundle = open_bundle(folder)
        assert all(map(bundle.read, bundle.manifest.networks))
        names.append(bundle.manifest.name)
        replace_bundle(folder, OLD)
        assert {name: content for name, content in contents(folder).items() if name[-4:] != ".tmp"} == contents(OLD)
    assert names == ["gestures"] + ["gesture-sentences"] * 6
