import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from pyarrow import parquet

from signserve.bundles.bundle import open_bundle
from signserve.errors import SignserveError
from signserve.keypoints.skeleton import RIGHT_HAND
from signserve.practice.references import REFERENCES
from signserve.recognition.alphabet import BLANK, WORD_END, class_bias, network_classes
from signserve.recognition.speller import NO_CHARACTER_PENALTY, NO_HAND, Speller
from signserve.runtime.steps import run_steps
from signserve_training.data.hands.corpus import SpellingData, hands_of_split, read_spelling_data
from signserve_training.data.readers.hand_shapes import read_hand_shapes
from signserve_training.export.onnx_files import round_to_half
from signserve_training.export.vlt.speller_references import fit_references
from signserve_training.recipe import load_recipe
from signserve_training.run.checkpoint import load_checkpoint
from signserve_training.tasks.spelling.batches import sequence_features
from signserve_training.tasks.spelling.task import SpellingTask, run_on
from tests import made_up
from tests.servers import run

CURLS = {"B": 0.0, "C": 0.45, "S": 1.2}
SMALL = [
    "data.takes=[]",
    "data.sequences=640",
    "training.batch=8",
    "training.epochs=2",
    "model.width=32",
    "model.feedforward=32",
]


def write_shapes(folder, **changes):
    rng = np.random.default_rng(0)
    rows = []
    for letter, curl in CURLS.items():
        for split in ["train"] * 40 + ["test"] * 3:
            points = 1000 * np.column_stack([made_up.hand(curl), np.zeros(21)]) + rng.normal(0, 3, (21, 3))
            values = {
                f"{axis}_hand_{n}": round(point[a]) for n, point in enumerate(points) for a, axis in enumerate("xyz")
            }
            labels = {"source": "made up", "signer": split, "letter": letter, "signer_split": split, "aspect": 1.0}
            rows.append({name: value for name, value in (labels | values | changes).items() if value is not ...})
    folder.mkdir(exist_ok=True)
    parquet.write_table(pa.Table.from_pylist(rows), folder / "shapes.parquet")
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speller")
    write_shapes(folder / "letters")
    changes = (part for change in SMALL for part in ("--set", change))
    done = run("train", folder, "--recipe", "speller", "--out", folder / "run", *changes)
    assert done.returncode == 0 and "--speller" in done.stdout, done.stderr
    return folder


@pytest.mark.slow
def test_one_command_trains_a_speller_of_the_letters_that_there_are(trained):
    bundle = open_bundle(trained / "run")
    assert bundle.manifest.glosses == list(CURLS) and bundle.manifest.scores["test"]["letters"]["right"] > 0.8
    assert "Confusions" in bundle.card and str(trained) not in (bundle.folder / "manifest.json").read_text()
    scores = json.loads(run("evaluate", trained, "--model", trained / "run", "--json").stdout)
    assert scores == bundle.manifest.scores["test"]


@pytest.mark.slow
def test_a_letter_is_shown_only_as_an_average_of_people(trained, tmp_path):
    assert REFERENCES not in open_bundle(trained / "run").manifest.checksums
    shapes = read_hand_shapes(write_shapes(tmp_path))
    signers = np.array(["one", "two"])[np.arange(len(shapes.points)) % 2]
    hands = hands_of_split(SpellingData(replace(shapes, signers=signers), []), "train")
    references = fit_references(hands, "".join(CURLS))
    reaches = [np.ptp(reference.skeletons[0, RIGHT_HAND, 1]) for reference in references.values()]
    assert len(reaches) == len(CURLS) and reaches == sorted(reaches, reverse=True)


@pytest.mark.slow
def test_the_stream_gives_what_the_whole_sequence_does(trained):
    checkpoint = load_checkpoint(trained / "run")
    recipe = checkpoint.progress.recipe
    model = SpellingTask(read_spelling_data(trained, recipe.data), recipe).model
    checkpoint.restore(model)
    round_to_half(model.eval())
    hands = np.array([NO_HAND if n % 17 == 5 else made_up.hand(abs(np.sin(n / 9))) for n in range(60)], np.float32)
    with torch.no_grad():
        exits = run_on(model, torch.from_numpy(sequence_features(hands[None]))).exits
    bias = class_bias("BCS")
    bias[[BLANK, WORD_END]] -= NO_CHARACTER_PENALTY
    classes = network_classes("BCS")
    expected = [(logits[0] + torch.from_numpy(bias[classes])).softmax(-1).numpy() for logits in exits]
    for early_exit in (False, True):
        stream = Speller(open_bundle(trained / "run")).stream("BCS", early_exit=early_exit)
        outputs = [output for hand in hands for output in run_steps(stream.push(hand))] + run_steps(stream.flush())
        assert len(outputs) == 60 and (early_exit or {output.exit_layer for output in outputs} == {2})
        for number, output in enumerate(outputs):
            np.testing.assert_allclose(
                np.exp(output.log_probs[classes]), expected[output.exit_layer - 1][number], atol=2e-3
            )


def test_shapes_as_people_save_them_are_read_alike(tmp_path):
    clean = read_hand_shapes(write_shapes(tmp_path / "a", letter="B", signer_split="train"))
    untidy = read_hand_shapes(write_shapes(tmp_path / "b", letter=" b", signer_split="Training ", signer=7))
    np.testing.assert_array_equal(clean.points, untidy.points)
    assert (set(untidy.characters), set(untidy.splits)) == ({"B"}, {"train"})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"letter": "Ñ"}, "'Ñ'"),
        ({"aspect": ...}, "`aspect`"),
        ({"signer_split": "holdout"}, "'holdout'"),
        ({"x_hand_3": "n/a"}, "n/a"),
    ],
)
def test_a_bad_table_of_shapes_names_its_fault(tmp_path, changes, cause):
    with pytest.raises(SignserveError, match=cause):
        read_hand_shapes(write_shapes(tmp_path, **changes))


def test_a_recipe_that_mixes_up_the_tasks_is_refused():
    with pytest.raises(SignserveError, match="a speller needs"):
        load_recipe("speller", ["model.input=keypoints"])
    with pytest.raises(SignserveError, match="is for task"):
        load_recipe("stitched", ["model.input=hand"])
