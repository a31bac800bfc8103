from collections import Counter

import numpy as np
import pytest

from signserve.keypoints.sign import find_sign
from signserve.recognition.scorer import Scorer
from signserve_training.data.readers.detect import read_data_set


@pytest.fixture(scope="module")
def val(data):
    clips = [clip for clip in read_data_set(data / "wlasl").clips if clip.split == "val"][::5]
    return [clip.gloss for clip in clips], [find_sign(clip.source()) for clip in clips]


@pytest.fixture(scope="module")
def scorer(model):
    return Scorer(model.manifest, model.manifest.glosses)


@pytest.fixture
def rows_run(model, monkeypatch):
    """How many rows each network is given."""
    counts = Counter()

    def counting(name, network):
        return lambda *inputs: (counts.update({name: len(inputs[0])}), network(*inputs))[1]

    monkeypatch.setattr(model, "networks", {name: counting(name, each) for name, each in model.networks.items()})
    return counts


def test_the_weights_know_new_signers(model, scorer, val):
    answers = model.recognise(model.prepare(val[1]), scorer)
    assert (
        np.mean(
            [gloss in answer.words[answer.confidences.argmax()] for answer, gloss in zip(answers, val[0], strict=True)]
        )
        > 0.5
    )


@pytest.mark.parametrize("mode", ["confidence", "patience", "off"])
def test_layers_after_the_exit_do_not_run(model, scorer, val, rows_run, mode):
    exits = set()
    for sign in val[1]:
        rows_run.clear()
        (answer,) = model.recognise(model.prepare([sign]), scorer, mode)
        assert [name for name in model.manifest.layers if rows_run[name]] == model.manifest.layers[: answer.exit_layer]
        exits.add(answer.exit_layer)
    assert min(exits) == {"confidence": 1, "patience": 2, "off": model.depth}[mode]
    assert (len(exits) > 1) == (mode != "off")


@pytest.mark.parametrize("mode", ["confidence", "patience"])
def test_finished_signs_leave_a_batch_and_the_rest_answer_as_if_alone(model, scorer, val, rows_run, mode):
    together = model.recognise(model.prepare(val[1]), scorer, mode)
    in_batch = dict(rows_run)
    rows_run.clear()
    alone = [model.recognise(model.prepare([sign]), scorer, mode)[0] for sign in val[1]]
    assert in_batch == rows_run and rows_run["layer1.onnx"] > rows_run["layer3.onnx"] > 0
    assert [answer.exit_layer for answer in together] == [answer.exit_layer for answer in alone]
    np.testing.assert_allclose([a.confidences for a in together], [a.confidences for a in alone], atol=1e-4)


def test_one_input_always_has_one_answer(model, scorer, val):
    first, second = (model.recognise(model.prepare(val[1]), scorer, "off") for _ in range(2))
    np.testing.assert_array_equal([a.confidences for a in first], [a.confidences for a in second])


def test_a_first_answer_that_is_not_provisional_is_the_whole_models(model, scorer, val):
    signs = val[1]
    whole = model.recognise(model.prepare(signs), scorer)
    first = [model.first_answer(*row, scorer, "auto") for row in zip(*model.first_exit(signs), strict=True)]
    taken = [pair for pair in zip(first, whole, strict=True) if not pair[0].is_provisional]
    assert 0 < len(taken) < len(signs)
    for quick, full in taken:
        assert full.exit_layer == 1 and np.allclose(quick.confidences, full.confidences, atol=1e-3)
