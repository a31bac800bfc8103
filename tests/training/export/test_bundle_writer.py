import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from signserve.bundles.bundle import open_bundle
from signserve.errors import SignserveError
from signserve_training.export.bundle_writer import writing_bundle
from tests.servers import run
from tests.stored.made_up_data import write_signs

STORED = Path(__file__).parents[2] / "stored/version1"
OLD, NEW = STORED / "bundle", STORED / "sentence-bundle"
KILLED = """
import os, shutil, sys, pathlib
from signserve_training.core.bundle_writer import writing_bundle
calls = iter(range(int(sys.argv[3]), -1, -1))
with writing_bundle(pathlib.Path(sys.argv[2])) as draft:
    shutil.copytree(sys.argv[1], draft, dirs_exist_ok=True)
    sys.addaudithook(lambda event, _: event == "os.rename" and not next(calls) and os._exit(9))
"""


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def replace_bundle(folder, source=NEW):
    with writing_bundle(folder) as draft:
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
