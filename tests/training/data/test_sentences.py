from collections import Counter

import cv2
import numpy as np
import pytest

from benchmarks.papers.sclite import score_files
from signserve.keypoints.sign import find_sign
from signserve.keypoints.skeleton import KNUCKLES
from signserve.settings import Settings
from signserve_training.data.sentence_corpus import prepare_sentences
from signserve_training.data.stitching import stitch
from signserve_training.error_rates import errors
from signserve_training.papers.phoenix import phoenix_tables, read_phoenix
from signserve_training.papers.phoenix_scoring import tidy
from signserve_training.papers.pictures import drop_frames
from signserve_training.papers.schedules import plateau_factor
from signserve_training.recipe import load_recipe
from signserve_training.tasks.sentences.inputs import ticked
from tests import made_up


def test_the_scorer_agrees_with_sclite_on_the_published_hypotheses(data):
    folder = data / "phoenix2014"
    result = score_files(folder / "phoenix2014-groundtruth-test.stm", folder / "c2slr-test.ctm")
    assert (result["errors"], result["words"]) == (1324, 6504)


def test_errors():
    assert [errors(["a", "b", "c"], heard.split()) for heard in ("A B C", "", "a x c d", "b c")] == [0, 3, 2, 1]


def test_phoenixs_tidying():
    heard = ["__ON__", "loc-NORDRAUM", "__PU__", "S0NNE", "S0NNE", "REGEN-PLUSPLUS", "RAUM", "ZEIGEN", "A", "B"]
    assert tidy(heard, "phoenix2014", reference=True) == heard
    assert " ".join(tidy(heard, "phoenix2014", reference=False)) == "__ON__ NORD SONNE REGEN RAUM ZEIGEN-BILDSCHIRM A B"
    said = ["__ON__", "cl-KOMMEN", "KOMMEN", "SUEDRAUM", "WIE", "AUSSEHEN", "A", "NN", "SCH", "IM"]
    assert " ".join(tidy(said, "phoenix2014t", reference=True)) == "KOMMEN SUED WIE-AUSSEHEN A+NN+SCH IM"


@pytest.mark.parametrize(("name", "counts"), [("phoenix2014", (5672, 540, 629)), ("phoenix2014t", (7096, 519, 642))])
def test_phoenixs_tables(data, name, counts):
    found = Counter(clip.split for clip in read_phoenix(phoenix_tables(data / name), data / name, None).clips)
    assert (found["train"], found["val"], found["test"]) == counts


def test_phoenix_as_distributed_and_the_window_from_its_frames(tmp_path):
    (tmp_path / "annotations/manual").mkdir(parents=True)
    rows = "id|folder|signer|annotation\na|a/1/*.png|S1|REGEN SONNE\nb|b/1/*.png|S1|WIND\ngone|gone/1/*.png|S1|X\n"
    (tmp_path / "annotations/manual/train.corpus.csv").write_text(rows)
    for name, count in (("a", 24), ("b", 8)):
        (folder := tmp_path / "features/fullFrame-210x260px/train" / name / "1").mkdir(parents=True)
        for n in range(count):
            cv2.imwrite(str(folder / f"{n:03}.png"), np.zeros((26, 21, 3), np.uint8))
    recipe = load_recipe("vlt-paper", ["losses.sac=0", "data.val_share=0"])
    corpus = prepare_sentences(tmp_path, recipe, Settings(cache_dir=tmp_path / "cache"))
    assert corpus.glosses == ["REGEN", "SONNE", "WIND"] and corpus.window(recipe) == (12 / 2 + 4 / 1) / 2


def test_copycats_unseen_phrases_are_never_trained_on(data):
    corpus = prepare_sentences(data / "copycat", load_recipe("sentences", ["data.unseen_phrases=0.2"]), Settings())
    train, test = ({sentence.clip.gloss for sentence in corpus.split(split)} for split in ("train", "test"))
    assert (len(train), len(test), len(corpus.glosses)) == (46, 12, 18) and not train & test


def test_frames_are_dropped_at_random_in_training_and_evenly_otherwise():
    rng = np.random.default_rng(0)
    some, again, capped = (
        drop_frames(101, 0.5, 150, rng),
        drop_frames(101, 0.5, 150, rng),
        drop_frames(400, 0.5, 150, rng),
    )
    assert (len(some), len(capped)) == (51, 150) and (np.diff(some) > 0).all() and (some != again).any()
    assert ticked(np.arange(7) * 40.0, 12.5).tolist() == [0, 2, 4, 6]
    assert ticked(np.array([0.0, 200]), 10).tolist() == [0, 1, 1]


def test_the_plateau_schedule():
    assert [plateau_factor([0.5] * epochs) for epochs in (7, 8, 15, 50)] == pytest.approx([1, 0.7, 0.49, 0])
    assert plateau_factor(np.linspace(1, 0, 30)) == 1


@pytest.mark.parametrize("pauses", [0, 1])
def test_stitching_knows_where_each_sign_ends(pauses):
    stitched = stitch(
        [find_sign(made_up.track(kind)) for kind in ("wave", "tap")], 15, np.random.default_rng(0), pauses=pauses
    )
    heights, (first, second) = stitched.skeletons[:, KNUCKLES[1], 1], stitched.ends
    assert (
        heights[first] == pytest.approx(-0.5) != heights[first + 1] and 0 < heights[second] < 0.6 < heights[second + 2]
    )
    assert np.isnan(heights[first:second]).any() == bool(pauses)
