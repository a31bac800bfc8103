import os

import numpy as np
import torch

from signserve.settings import Settings
from signserve_training.data import spool
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.recipe import load_recipe
from signserve_training.tasks.batches import made_ahead
from signserve_training.tasks.signs.sampler import Sampler
from tests.stored.made_up_data import write_signs


def test_workers_are_other_processes():
    assert set(made_ahead([os.getpid] * 4, 0)) == {os.getpid()}
    assert len(set(made_ahead([os.getpid] * 4, 2)) - {os.getpid()}) == 2


def test_a_batch_from_disk_is_the_same_in_any_worker_and_any_shard(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_MAX_IN_MEMORY", 1)
    data = read_data_set(write_signs(tmp_path))

    def epoch(workers, shard):
        recipe = load_recipe("scratch", ["training.batch=2", f"training.workers={workers}"])
        batches = Sampler(prepare_corpus(data, recipe, Settings()), recipe).epoch(np.random.default_rng(0), shard)
        return [[*streams, targets] for streams, targets in batches]

    whole = epoch(0, slice(None))
    assert len(whole) >= 4
    torch.testing.assert_close(epoch(2, slice(None)), whole, rtol=0, atol=0)
    torch.testing.assert_close(epoch(2, slice(1, None, 2)), whole[1::2], rtol=0, atol=0)
