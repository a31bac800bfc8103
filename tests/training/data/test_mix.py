"""Several data sets, a lexicon and non-signs in one run."""

import csv
from collections import Counter

import numpy as np
import pytest

from signserve.errors import SignserveError
from signserve.keypoints.sign import SignTable, find_sign
from signserve.keypoints.skeleton import KNUCKLES, as_points
from signserve.recognition.sign_model import SignModel
from signserve.runtime.network import CPU
from signserve.runtime.steps import run_steps
from signserve.settings import Settings
from signserve_training.augment.beginners import at_a_webcam, beginner_moments, swap_hand_count
from signserve_training.data.readers.detect import read_data_set, read_mix
from signserve_training.data.readers.lexicon import read_lexicon
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.recipe import load_recipe
from signserve_training.tasks.signs.sampler import Sampler
from tests import made_up
from tests.stored.made_up_data import write_mix, write_signs
from tests.training.runs import TINY, trained_bundle

SIGNS = "glosses,also\nwave|hi,\n"
WORDS = "gloss,zipf,first\nhi,5.0,x\nwave,4.0,\ntap,3.0,x\ncircle,4.0,\n"


def lexicon_in(folder, signs=SIGNS, words=WORDS):
    (folder / "signs.csv").write_text(signs)
    (folder / "words.csv").write_text(words)
    return str(folder)


def mixed(folder, second="weight = 0.5", more=(), signs=SIGNS):
    """A dictionary, and a set in which the wave is called hi."""
    write_signs(folder / "dictionary")
    (write_signs(folder / "home") / "wave").rename(folder / "home/hi")
    changes = [
        f'data.mix=[{{path = "dictionary"}}, {{path = "home", {second}}}]',
        f"data.lexicon={lexicon_in(folder, signs)}",
    ]
    changes += ["data.phonology=''", *more]
    recipe = load_recipe(
        "asl-home", [*TINY, *changes, "data.val_share=0", "readout.per_zipf=0.5", "readout.listed=0.5"]
    )
    return recipe, prepare_corpus(read_mix(folder, recipe.data), recipe, Settings())


def test_an_epoch_takes_each_data_set_by_its_weight_and_adds_non_signs(tmp_path):
    recipe, corpus = mixed(tmp_path)
    recipe = recipe.model_copy(update={"augmentation": recipe.augmentation.model_copy(update={"mixup": 0})})
    assert list(corpus.classes.values()) == [["circle"], ["tap"], ["hi", "wave"]]
    sampler, drawn = Sampler(corpus, recipe), Counter()
    augmented = sampler.augmented
    sampler.augmented = lambda rows, rng: (drawn.update(sampler.datasets[row] for row in rows), augmented(rows, rng))[1]
    targets = [targets for _, targets in sampler.epoch(np.random.default_rng(0), slice(None))]
    assert drawn == {"dictionary": 12, "home": 6}
    assert [(each[:, :3].sum(), each[:, 3:].sum()) for each in targets] == [(6, 1)] * 3


def test_aliases_name_a_sign_after_its_own_words_and_need_no_clips(tmp_path):
    _, corpus = mixed(tmp_path, signs="glosses,aliases\nwave|hi,hey|tap\ncircle,I\nabsent,gone\n")
    assert list(corpus.classes.values()) == [["circle", "I"], ["tap"], ["hi", "wave", "hey", "tap"]]
    assert corpus.glosses == ["circle", "tap", "wave", "hi", "hey", "I"]


def test_made_up_points_are_more_examples_of_their_sign_and_no_clips(tmp_path):
    points = '[{gloss="tap", hands=["wave"], x=[0,0], y=[0,0], count=5}, {gloss="me", hands=["tap"], x=[0,0], y=[0,0]}]'
    recipe, corpus = mixed(tmp_path, more=[f"augmentation.pointing={points}"])
    assert Sampler(corpus, recipe).labels[len(corpus.samples) :] == [[1]] * 5


def test_a_set_that_extends_another_shares_its_signers(tmp_path):
    def people(option):
        recipe = load_recipe("scratch", [f'data.mix=[{{path = "studio"}}, {{path = "home"{option}}}]'])
        return len({clip.person for clip in read_mix(tmp_path, recipe.data).clips} - {None})

    write_mix(tmp_path)
    assert (people(""), people(', extends = "studio"')) == (8, 4)
    with pytest.raises(SignserveError, match="home can only extend an earlier data set"):
        people(', extends = "other"')


def test_real_takes_are_thinned_in_training_alone_and_lone_hands_get_bodies(data):
    mix = '[{path = "home", most_takes = 3}, {path = "hands", most_takes = 2, bodiless = true}]'
    recipe = load_recipe("scratch", [f"data.mix={mix}", "data.learn_from_val=false"])
    found = read_mix(data, recipe.data)
    assert set(Counter((c.signer, c.gloss) for c in found.clips if c.split == "train").values()) == {3}
    assert sum(clip.split == "val" for clip in found.clips) == 591
    corpus = prepare_corpus(found, recipe, Settings())
    assert {sample.clip.signer for sample in corpus.split("train")} == {"h01", "h02", "h03", "h23"}
    reasons = {skip.clip.gloss: skip.reason for skip in corpus.skipped}
    assert reasons["dog"] == "Its sign has no training clip." and reasons["try"] == "Its sign has no clip with a body."
    assert Sampler(corpus, recipe).datasets.count("hands") == len(corpus.bodiless) > 20


def test_a_word_in_another_language_is_another_sign(tmp_path):
    _, corpus = mixed(tmp_path, 'language = "bfi"')
    assert sorted(corpus.classes.values()) == [["circle"], ["circle"], ["hi"], ["tap"], ["tap"], ["wave"]]


@pytest.mark.slow
def test_the_bundle_has_the_lexicons_signs_priors_and_vocabulary_and_no_local_path(tmp_path):
    recipe, corpus = mixed(tmp_path)
    recipe = recipe.model_copy(update={"training": recipe.training.model_copy(update={"epochs": 12})})
    model = SignModel(trained_bundle(corpus, recipe, tmp_path / "run"), CPU)
    manifest = model.manifest
    assert manifest.vocabularies == {"first": ["hi", "tap"]} and manifest.non_sign_classes > 0
    assert (
        manifest.priors == pytest.approx(np.exp([-1, -1, 0]), abs=1e-3)
        and str(tmp_path) not in manifest.model_dump_json()
    )
    (best,) = run_steps(
        model.recognise((find_sign(made_up.track("wave")), model.scorer(manifest.glosses), "off"))
    ).best(1)
    assert (best.gloss, best.also) == ("hi", ["wave"])


@pytest.mark.parametrize(
    ("signs", "words", "cause"),
    [
        (SIGNS + "tap|hi,\n", WORDS, "line 3: 'hi' is in an earlier sign"),
        (SIGNS, WORDS + "new,often,\n", "line 6: zipf is 'often'"),
        (SIGNS, "word\nhi\n", "words.csv, with rows under gloss, zipf"),
    ],
)
def test_a_wrong_lexicon_is_explained(signs, words, cause, tmp_path):
    with pytest.raises(SignserveError, match=cause):
        read_lexicon(lexicon_in(tmp_path, signs, words))


def test_the_shipped_model_has_the_shipped_lexicon(model):
    lexicon, signs = read_lexicon("asl"), list(map(set, model.manifest.words()))
    assert set(lexicon.zipf).union(*lexicon.aliases.values()) == set(model.manifest.glosses)
    assert lexicon.vocabularies["everyday"] == model.manifest.vocabularies["everyday"]
    assert all(any({gloss, first} <= sign for sign in signs) for (gloss, _), (first, _) in lexicon.signs.items())


@pytest.mark.parametrize(("name", "kinds"), [("home", {"word", "letter", "idle"}), ("talking", {"talking"})])
def test_talking_and_idling_are_non_signs_and_letters_are_no_words(data, name, kinds):
    with (data / name / "clips.csv").open() as file:
        kind_of = {row["clip"]: row["kind"] for row in csv.DictReader(file)}
    found = read_data_set(data / name)
    assert kinds <= set(kind_of.values())
    assert [clip.name for clip in found.clips] == [clip for clip, kind in kind_of.items() if kind == "word"]
    assert [clip.name for clip in found.non_signs] == [c for c, kind in kind_of.items() if kind in ("idle", "talking")]


def test_a_beginners_moments_stay_in_the_stroke_and_some_repeat_or_hold():
    moments = beginner_moments(2000, 16, np.random.default_rng(0))
    steps = np.diff(moments)
    assert moments.min() >= 0.1 and moments.max() <= 0.88
    assert (
        0.4 < (steps < 0).any(1).mean() < 0.55 and 0.25 < (steps[:, 0] == 0).mean() + (steps[:, -1] == 0).mean() < 0.6
    )


def test_a_webcam_changes_a_hands_size_and_place_but_not_its_shape():
    plain = SignTable([find_sign(made_up.track("tap"))]).evenly(16).repeat(500, 0)
    points = at_a_webcam(as_points(plain.copy()), np.random.default_rng(0))
    before, after = (each[..., 22:42] - each[..., 21:22] for each in (as_points(plain), points))
    change = after / before
    np.testing.assert_allclose(change, np.broadcast_to(change[:, :1, :1], change.shape), atol=1e-3)
    assert np.abs(change).max() > 1.5 and points[..., KNUCKLES[1]].imag.mean() < plain[..., KNUCKLES[1], 1].mean() - 0.1


def test_some_one_handed_signs_gain_a_mirrored_hand():
    plain = SignTable([find_sign(made_up.track("wave"))]).evenly(16).repeat(500, 0)
    points = swap_hand_count(as_points(plain), np.random.default_rng(0))
    doubled = points[np.isfinite(points[:, 0, 0])]
    assert 15 < len(doubled) < 50 and np.array_equal(doubled[..., :21], -doubled[..., 21:42].conj())
