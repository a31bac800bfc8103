import tracemalloc
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from benchmarks.faults.training_memory import write_clips
from signserve.errors import SignserveError
from signserve.settings import Settings
from signserve_training.data import sign_corpus as corpora
from signserve_training.data import spool
from signserve_training.data.dataset import Clip, DataSet
from signserve_training.data.readers import keypoint_table
from signserve_training.data.samples import read_samples
from signserve_training.recipe import load_recipe
from signserve_training.run.driver import train
from signserve_training.tasks.signs.sampler import Sampler
from tests import made_up

TRACK = made_up.track()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Even one clip goes to disk."""
    monkeypatch.setattr(spool, "_MAX_IN_MEMORY", 1)
    monkeypatch.setenv("SIGNSERVE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def clips(count, signs=2):
    return [Clip(str(n), f"sign {n % signs}", lambda: TRACK.unmirrored(), str(n // 50)) for n in range(count)]


def test_a_corpus_and_its_sampler_hold_no_keypoints(cache):
    recipe = load_recipe("scratch")

    def held(count):
        tracemalloc.start()
        corpus = corpora.prepare_corpus(DataSet.of(clips(count)), recipe, Settings())
        sampler = Sampler(corpus, recipe)
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        np.testing.assert_array_equal(corpus.samples[-1].track.points, TRACK.unmirrored().points)
        assert len(sampler.signs) == len(corpus.split("train")) and not list(cache.iterdir())
        return size

    held(10)
    assert (held(250) - held(50)) / 200 < 2000 < TRACK.points.nbytes / 20


def test_a_cache_with_no_room_stops_the_reading_and_blames_no_clip(cache):
    cache.write_text("a file in the folder's place")
    with pytest.raises(SignserveError, match="Set SIGNSERVE_CACHE_DIR"):
        read_samples(clips(3), Settings())


def test_a_thinned_corpus_keeps_every_sign_and_many_signers(monkeypatch):
    rare = Clip("rare", "rare", lambda: TRACK, "0")
    recipe = load_recipe("scratch", ["data.val_share=0"])
    corpus = corpora.prepare_corpus(DataSet.of([*clips(300, 3), rare]), recipe, Settings())
    assert corpus.thinned().samples == corpus.samples
    monkeypatch.setitem(corpora._ENOUGH, "train", 62)
    thinned = corpus.thinned()
    assert sorted(Counter(sample.clip.gloss for sample in thinned.samples).values()) == [1, 20, 20, 20]
    assert thinned.classes == corpus.classes and len({sample.clip.signer for sample in thinned.samples}) == 6


def test_a_keypoint_tables_rows_may_come_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(keypoint_table, "_ROWS_A_BATCH", 4)
    rows = [{"clip": n % 3, "frame": n // 3, "y_right_hand_1": 10 * n or None} for n in range(15)]
    parquet.write_table(
        pa.Table.from_pylist([rows[n] for n in np.random.default_rng(0).permutation(15)]), tmp_path / "t"
    )
    table = keypoint_table.KeypointTable(tmp_path / "t")
    track = table.track("0", 10, 1)
    assert list(table) == ["0", "1", "2"] and track.t_ms.tolist() == [0, 100, 200, 300, 400]
    np.testing.assert_allclose(track.points[:, 55, 1], [np.nan, 0.03, 0.06, 0.09, 0.12])
    assert np.isfinite(track.points).sum() == 4
    with pytest.raises(SignserveError, match="no rows"):
        table.track("3", 10, 1)


@pytest.mark.slow
def test_the_kaggle_recipe_gives_a_bundle_that_a_business_may_use(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("benchmarks.faults.training_memory.SIGNS", 5)
    write_clips(tmp_path, 300)
    recipe = load_recipe("kaggle", ["model.layers=1", "training.epochs=2"], "popsign")
    bundle = train(tmp_path, recipe, tmp_path / "run", Settings())
    manifest = bundle.manifest
    assert (manifest.name, manifest.language) == ("popsign", "ase") and "CC BY 4.0" in bundle.card
    assert "WLASL" not in bundle.card and "trained from scratch" in bundle.card
    assert manifest.scores["val"]["all"]["clips"] >= 50 and manifest.scores["val"]["all"]["top1"] > 0.9
    assert manifest.calibration[-1].clip_min_confidence > 0
    unmeasured = "The limit of 1 false captions a minute while nobody signs was not measured."
    assert unmeasured in bundle.card and unmeasured in capsys.readouterr().err
