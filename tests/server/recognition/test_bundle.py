import json
import shutil

import pytest

from signserve.errors import SignserveError
from signserve.recognition.bundle import open_bundle
from signserve.recognition.recogniser import Recogniser


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model.bundle.folder, tmp_path / "copy")


def test_the_shipped_bundle(model):
    manifest = model.manifest
    assert len(manifest.glosses) == 2000
    assert {name: len(v) for name, v in manifest.vocabularies.items()} == {f"wlasl{n}": n for n in (100, 300, 1000)}
    assert sum(path.stat().st_size for path in model.bundle.folder.iterdir()) <= 12_000_000
    assert "Non-commercial" in model.bundle.card


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2, "layers": "of a new kind"}, "format version 2.*Upgrade"),
        ({"layers": ["../layer1.onnx"]}, "damaged.*layers"),
        ({"classes": [0]}, "damaged.*each must have a class"),
        ({"vocabularies": {"mine": ["no such sign"]}}, "damaged.*vocabulary"),
        ({"checksums": {}}, "damaged.*checksum"),
    ],
)
def test_a_wrong_manifest_is_explained(copy, change, cause):
    path = copy / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(SignserveError, match=cause):
        open_bundle(copy)


@pytest.mark.parametrize("name", ["manifest.json", "layer2.onnx"])
def test_a_cut_off_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:500])
    with pytest.raises(SignserveError, match=f"damaged: {name}"):
        Recogniser(open_bundle(copy))


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(SignserveError, match=r"shipped model \(asl"):
        open_bundle("nothing")
