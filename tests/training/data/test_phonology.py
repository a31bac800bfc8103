import math

import pytest
import torch

from signserve.errors import SignserveError
from signserve.settings import Settings
from signserve_training.data.readers.detect import read_mix
from signserve_training.data.readers.phonology import _FEATURES, read_phonology
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.recipe import load_recipe
from signserve_training.run.driver import fit
from signserve_training.tasks.signs.phonology import PhonologyLoss
from signserve_training.tasks.signs.task import SignTask
from tests.stored.made_up_data import write_signs
from tests.training.runs import TINY

HEADER = ["gloss", *(f"{name}.2.0" for name in _FEATURES)]
ENTRIES = [("tap", "a"), ("tap", "b"), ("wave", "c"), ("", "d")]


def write_table(path, separator=",", encoding="utf-8"):
    rows = [HEADER, *([gloss, *[value] * len(_FEATURES)] for gloss, value in ENTRIES)]
    path.write_text("\n".join(map(separator.join, rows)), encoding)
    return path


@pytest.fixture
def prepared(tmp_path):
    write_table(write_signs(tmp_path) / "how.csv")
    recipe = load_recipe("scratch", [*TINY, "data.phonology=how.csv", "training.epochs=25", "data.val_share=0"])
    return prepare_corpus(read_mix(tmp_path, recipe.data), recipe, Settings()), recipe


def test_any_entry_of_a_gloss_is_right_and_a_sign_with_none_costs_nothing(prepared):
    loss = PhonologyLoss(prepared[0], 3)
    even = torch.zeros(2, 1, loss.size)
    circle, tap, wave = (loss(even, torch.tensor([label])).item() for label in range(3))
    assert (circle, tap, wave) == pytest.approx((0, math.log(2), math.log(4)))


def test_training_learns_the_features(prepared, tmp_path):
    task = SignTask(*prepared)
    fit(task, tmp_path, tmp_path / "run")
    waves = task.votes(sample.sign for sample in task.corpus.samples if sample.clip.gloss == "wave")
    features = task.model.classifier(waves).mean((0, 1))[-4 * len(_FEATURES) :].reshape(-1, 4)
    assert features.argmax(1).tolist() == [2] * len(_FEATURES)


def test_a_table_reads_the_same_as_a_spreadsheet_saves_it(tmp_path):
    plain, saved = write_table(tmp_path / "a.csv"), write_table(tmp_path / "b.csv", ";", "utf-16")
    assert read_phonology(saved, None) == read_phonology(plain, None)


def test_a_whole_number_may_have_a_point(tmp_path):
    (tmp_path / "how.csv").write_text(f"{','.join(HEADER)}\ntap{',1.0' * len(_FEATURES)}")
    assert read_phonology(tmp_path / "how.csv", None).entries["tap"][0]["RepeatedMovement"] == "1"


def test_a_gloss_has_its_commonest_entrys_rating_however_decimals_are_written(tmp_path):
    def ratings(*cells):
        rows = [[gloss, *[value] * len(_FEATURES), cell] for (gloss, value), cell in zip(ENTRIES, cells, strict=False)]
        (tmp_path / "how.csv").write_text("\n".join(map(";".join, [[*HEADER, "SignFrequency(M)"], *rows])))
        return read_phonology(tmp_path / "how.csv", None).ratings

    assert ratings("5,5", "3.25", "NA") == ratings("5.5E+00") == {"tap": 5.5}
    with pytest.raises(SignserveError, match="'often' is not a number"):
        ratings("often")


@pytest.mark.parametrize("content", [None, "", "gloss,Handshape.2.0\ntap,a", ",".join(HEADER[1:]) + "\na"])
def test_a_missing_or_other_table_is_explained(content, tmp_path):
    if content is not None:
        (tmp_path / "how.csv").write_text(content)
    with pytest.raises(SignserveError, match=r"how\.csv, with a column `gloss` and ASL-LEX's"):
        read_phonology(tmp_path / "how.csv", None)


def test_asl_lex_describes_most_of_wlasl(data):
    phonology = read_phonology(data / "asl_lex/signs.csv", None)
    assert len(phonology.values) == 1386 and phonology.sizes[0] == 58
    assert len(phonology.values["tree"]) == len(phonology.sizes) < len(phonology.values["shave"])
