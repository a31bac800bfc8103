"""Loading vocabularies: once, in batches, and never for another model or another file."""

import io
import shutil
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from signserve.errors import SignserveError
from signserve.recognition.registry import ModelRegistry
from signserve.recognition.sign_model import SignModel
from signserve.runtime.network import CPU
from signserve.settings import Settings
from signserve.vocabulary.layout import Example
from signserve.vocabulary.service import VocabularyService
from signserve.vocabulary.store import VocabularyStore
from tests import made_up
from tests.servers import eventually, exported_vocabulary

SMALL = Path(__file__).parents[2] / "stored/version1/bundle"


@pytest.fixture(scope="module")
def models():
    return ModelRegistry(["asl", str(SMALL)], CPU)


@pytest.fixture
def start(models, tmp_path):
    """Each call is a restart, on the same folders."""
    settings = Settings(data_dir=tmp_path / "data", cache_dir=tmp_path / "cache")
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(VocabularyService(settings, models)))


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that is embedded."""
    sizes, embed = [], SignModel.embed
    monkeypatch.setattr(SignModel, "embed", lambda self, signs: (sizes.append(len(signs)), embed(self, signs))[1])
    return sizes


def test_examples_are_embedded_once_whoever_asks_and_across_restarts(start, models, batches):
    service, model = start(), models.get()
    service.restore("mine", io.BytesIO(exported_vocabulary(40)))
    first, *_ = [load.result(60) for load in [service.load(model, "mine") for _ in range(6)]]
    assert batches == [32, 8]
    service.add_example("mine", Example("new", made_up.track("tap")))
    assert service.load(model, "mine").result(60).scorer.words[-1] == ("new",) and batches == [32, 8, 1]
    again = start().load(model, "mine").result(60)
    assert batches == [32, 8, 1] and again.description.examples[:40] == first.description.examples
    assert all((again.examples[key].embedding == each.embedding).all() for key, each in first.examples.items())


def test_embeddings_are_never_taken_for_another_models_or_another_files(start, models):
    service = start()
    for kind in ("wave", "tap"):  # the same name and the same ids
        service.restore("mine", io.BytesIO(exported_vocabulary(1, kind)))
        for model, width in zip(models, (256, 8), strict=True):
            (example,) = service.load(model, "mine").result(60).examples.values()
            assert (example.gloss, example.embedding.shape) == (f"{kind} 0", (width,))
        service._store.delete("mine")  # as another process would, with this one's caches untouched


def test_a_damaged_or_unwritable_cache_costs_only_time_and_a_deletion_clears_it(start, models, tmp_path):
    service, model = start(), models.get()
    service.restore("mine", io.BytesIO(exported_vocabulary(2)))
    expected = service.load(model, "mine").result(60).description
    (cached,) = tmp_path.glob("cache/**/*.npz")
    cached.write_bytes(cached.read_bytes()[:200])
    assert start().load(model, "mine").result(60).description == expected and zipfile.is_zipfile(cached)
    service.delete("mine")
    assert not cached.exists()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    service.restore("mine", io.BytesIO(exported_vocabulary(2)))
    assert start().load(model, "mine").result(60).description == expected


def test_a_vocabulary_in_use_stays_loaded_and_follows_another_process(start, models, tmp_path):
    service, model, heard = start(), models.get(), []
    service.restore("mine", io.BytesIO(exported_vocabulary(1)))
    with service.listening(model, "mine", heard.append):
        scorer = service.load(model, "mine").result(60).scorer
        for number in range(40):
            service.choose(model, f"other-{number}", ["book"])
            service.load(model, f"other-{number}").result(60)
        assert service.load(model, "mine").result(60).scorer is scorer
        VocabularyStore(tmp_path / "data", 9).add("mine", Example("new", made_up.track("tap")))
        eventually(lambda: heard[-1].scorer.words == [("wave 0",), ("new",)])
    assert scorer.words == [("wave 0",)]


def test_stopping_ends_a_load_and_keeps_what_it_had_embedded(start, models, batches, monkeypatch):
    service, model, embed = start(), models.get(), SignModel.embed
    service.restore("mine", io.BytesIO(exported_vocabulary(40)))
    monkeypatch.setattr(SignModel, "embed", lambda self, signs: (service.stop(), embed(self, signs))[1])
    assert service.load(model, "mine").exception(60).code == "restarting"
    with pytest.raises(SignserveError, match="restarting"):
        service.restore("other", io.BytesIO(exported_vocabulary(1)))
    assert len(start().load(model, "mine").result(60).examples) == 40 and batches == [32, 8]


def test_a_users_vocabulary_goes_before_one_that_is_later_shipped_under_its_name(start, models, tmp_path):
    VocabularyStore(tmp_path / "data", 9).restore("everyday", io.BytesIO(exported_vocabulary(1)))
    service, model = start(), models.get()
    service.add_example("everyday", Example("new", made_up.track("tap")))
    assert service.load(model, "everyday").result(60).scorer.words == [("wave 0",), ("new",)]
    assert not next(each for each in service.summaries(model) if each.name == "everyday").read_only
    service.delete("everyday")
    assert service.load(model, "everyday").result(60).description.read_only
