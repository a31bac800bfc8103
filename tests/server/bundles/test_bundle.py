import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signserve.bundles.bundle import PRETRAINED, checksum, open_bundle
from signserve.errors import SignserveError
from signserve.keypoints.sign import find_sign
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from tests import made_up
from tests.strategies import ANYTHING, places_in, put


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model.bundle.folder, tmp_path / "copy")


ALIASES = ["I", "burger", "can't", "daddy", "film", "fries", "grandpa", "grape", "he", "hers", "hey", "hi", "him", "it"]
ALIASES += [
    "mommy",
    "mum",
    "okay",
    "ours",
    "photo",
    "plane",
    "shoe",
    "sock",
    "supper",
    "thanks",
    "us",
    "vegetables",
    "yeah",
    "yours",
]


def test_the_shipped_bundle(model):
    manifest = model.manifest
    # Users' vocabularies name the first release's 2,000 glosses, and its three vocabularies.
    glosses = sorted(set(manifest.glosses) - {"i love you", *ALIASES})
    vocabularies = {name: each for name, each in manifest.vocabularies.items() if name != "everyday"}
    released = "7776bb4c0d1214e8bc3ecf4709e6fe65fe856aa352bd9214673e9ff4ac587e19"
    assert checksum(json.dumps([glosses, vocabularies], sort_keys=True).encode()) == released
    assert "i love you" in manifest.glosses and "everyday" in manifest.vocabularies
    assert sum(path.stat().st_size for path in PRETRAINED.glob("*/*")) <= 16_000_000
    assert "Non-commercial" in model.bundle.card


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 4, "layers": "of a new kind"}, "format version 4.*Upgrade"),
        ({"layers": ["../layer1.onnx"]}, "damaged.*layers"),
        ({"classes": [0]}, "damaged.*each must have a class"),
        ({"signs": [[0]]}, "damaged.*all the glosses"),
        ({"priors": [1]}, "damaged.*needs a prior"),
        ({"non_sign_classes": 500}, "damaged.*non-sign class has a sign"),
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


SMALL = Path(__file__).parents[2] / "stored/version1/bundle"
DOCUMENT = json.loads((SMALL / "manifest.json").read_text())
READ = {name: value for name, value in DOCUMENT.items() if name not in ("recipe", "data", "scores")}
NEAR_MISSES = st.sampled_from([0, 1, 2, 7, 1e-30, 1e30, "coordinates", "continuous", "layer1.onnx", "classifier.onnx"])


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return shutil.copytree(SMALL, tmp_path_factory.mktemp("small") / "bundle")


@settings(max_examples=400)
@given(st.sampled_from(list(places_in(READ))), ANYTHING | NEAR_MISSES)
@pytest.mark.slow
def test_any_manifest_is_refused_at_loading_or_gives_answers(small, place, value):
    (small / "manifest.json").write_text(json.dumps(put(READ, place, value)))
    try:
        model = Recogniser(open_bundle(small))
    except SignserveError as error:
        assert error.code in ("damaged_bundle", "unknown_version") and str(small) in error.message
        return
    scorer = Scorer(model.manifest, model.manifest.glosses)
    for mode in ("auto", "off"):
        (answer,) = model.recognise(model.prepare([find_sign(made_up.track(fps=10))]), scorer, mode)
        assert ((answer.confidences >= 0) & (answer.confidences <= 1)).all()


def test_a_file_that_is_no_network_is_named_even_with_its_checksum(copy):
    (copy / "layer2.onnx").write_bytes(b"text")
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["checksums"]["layer2.onnx"] = checksum(b"text")
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(SignserveError, match=r"damaged: layer2\.onnx"):
        Recogniser(open_bundle(copy))
