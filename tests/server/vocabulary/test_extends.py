"""Vocabularies that build on others, glosses that differ in case, and backups."""

import io
import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

import signserve
from signserve.errors import SignserveError
from signserve.settings import Settings
from signserve.vocabulary.layout import Example
from signserve.vocabulary.service import VocabularyService
from signserve.vocabulary.store import Quota, VocabularyStore
from tests import made_up
from tests.servers import eventually

WAVE, TAP, CIRCLE = (Example(kind, made_up.track(kind)) for kind in ("wave", "tap", "circle"))


@pytest.fixture
def model(engine):
    return engine.models.get()


@pytest.fixture
def service(engine, model, tmp_path):
    with closing(
        VocabularyService(Settings(data_dir=tmp_path, cache_dir=tmp_path / "cache"), engine.models)
    ) as service:
        service.choose(model, "class", ["Book"], ["wlasl100"])
        service.add_example("class", WAVE)
        for name in ("ann", "bob"):
            service.choose(model, name, None, ["class"])
        service.add_example("bob", TAP)
        yield service


def test_students_have_the_classs_signs_and_share_its_embeddings(service, model):
    ann, bob = (service.load(model, name).result(60) for name in ("ann", "bob"))
    assert set(bob.glosses) == {*model.manifest.vocabularies["wlasl100"], "wave", "tap"} and "tap" not in ann.glosses
    assert (bob.description.glosses, bob.description.inherited[-1]) == ([], "wave")
    assert [each.gloss for each in bob.description.examples] == ["tap"]
    ((key, example),) = ann.examples.items()
    assert key.vocabulary == "class" and bob.examples[key] is example


def test_a_change_reaches_listeners_through_every_level(service, model, tmp_path):
    service.choose(model, "bob-at-home", None, ["bob"])
    heard = []
    with service.listening(model, "bob-at-home", heard.append):
        service.load(model, "bob-at-home").result(60)
        service.add_example("class", CIRCLE)
        assert "circle" in heard[-1].glosses
        VocabularyStore(tmp_path, 9).set_head("class", ["airplane"], [])  # as another process would
        eventually(lambda: heard[-1].glosses == ["airplane", "wave", "circle", "tap"])


def test_setting_glosses_keeps_the_links_and_the_reverse(service, model, tmp_path):
    service.choose(model, "bob", ["book"])
    assert service.load(model, "bob").result(60).description.extends == ["class"]
    service.choose(model, "bob", None, [])
    assert json.loads((tmp_path / "vocabularies/bob/vocabulary.json").read_text()) == {
        "format_version": 1,
        "glosses": ["book"],
    }


@pytest.mark.parametrize(
    ("name", "extends", "code"),
    [
        ("class", ["bob"], "bad_extends"),
        ("new", ["new"], "bad_extends"),
        ("new", ["absent"], "unknown_vocabulary"),
        ("new", ["../bob"], "bad_name"),
    ],
)
def test_a_cycle_or_a_missing_vocabulary_is_refused(service, model, name, extends, code):
    with pytest.raises(SignserveError) as caught:
        service.choose(model, name, None, extends)
    assert caught.value.code == code and "new" not in [each.name for each in service.summaries(model)]


def test_two_writers_cannot_make_a_cycle_between_them(tmp_path):
    store = VocabularyStore(tmp_path, 9)

    def link(pair):
        with suppress(SignserveError):
            store.set_head(pair[0], None, [pair[1]])

    for _ in range(10):
        for name in "ab":
            store.set_head(name, [], [])
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(link, ["ab", "ba"]))
        assert sum(len(store.head(name).extends) for name in "ab") == 1


def test_one_that_is_extended_cannot_be_deleted(service):
    with pytest.raises(SignserveError, match="extended by ann, bob"):
        service.delete("class")
    for name in ("ann", "bob", "class"):
        service.delete(name)


def test_a_student_outlives_a_damaged_class_and_is_told(service, model, tmp_path):
    (tmp_path / "vocabularies/class/vocabulary.json").write_text("{")
    bob = service.load(model, "bob").result(60)
    assert bob.glosses == ["tap"] and [each.code for each in bob.description.problems] == ["bad_extends"]
    service.choose(model, "class", [])
    assert service.load(model, "bob").result(60).glosses == ["wave", "tap"]


@pytest.mark.parametrize("content", ["{", '{"format_version": 2, "glosses": [], "extends": 5}', None])
def test_a_damaged_vocabulary_can_be_deleted(service, tmp_path, content):
    head = tmp_path / "vocabularies/bob/vocabulary.json"
    head.unlink() if content is None else head.write_text(content)
    service.delete("ann")
    service.delete("bob")
    assert not head.parent.exists()


def test_an_export_is_complete_by_itself(service, model):
    expected, exported = set(service.load(model, "bob").result(60).glosses), service.export("bob")
    for name in ("ann", "bob", "class"):
        service.delete(name)
    service.restore("copy", io.BytesIO(exported))
    copy = service.load(model, "copy").result(60)
    assert set(copy.glosses) == expected and (len(copy.description.examples), copy.description.extends) == (2, [])


def test_a_backup_with_a_damaged_example_imports_and_keeps_its_bytes(service, model, tmp_path):
    (damaged,) = (tmp_path / "vocabularies/bob/examples").iterdir()
    damaged.write_text('{"gloss": "tap", "fra')
    exported = io.BytesIO(service.export("bob"))
    assert zipfile.ZipFile(exported).read(f"damaged/{damaged.name}") == damaged.read_bytes()
    service.restore("copy", exported)
    assert [each.gloss for each in service.load(model, "copy").result(60).description.examples] == ["wave"]


@pytest.mark.parametrize("layout", ["{}", "bob/{}", "./{}", "My backups/bob (1)/{}", "bob\\{}"])
def test_an_export_that_was_unzipped_and_zipped_again_imports(service, model, layout):
    exported = zipfile.ZipFile(io.BytesIO(service.export("bob")))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as again:
        for clutter in ("__MACOSX/bob/._vocabulary.json", layout.format(".DS_Store"), layout.format("examples/")):
            again.writestr(clutter, b"" if clutter.endswith("/") else b"\0\5")
        for name in exported.namelist():
            again.writestr(layout.format(name.replace("/", "\\") if "\\" in layout else name), exported.read(name))
    service.restore("copy", content)
    assert len(service.load(model, "copy").result(60).examples) == 2


def test_a_zipped_data_folder_is_refused_by_its_cause_and_one_of_its_vocabularies_imports(service, model, tmp_path):
    def zipped(folder):
        return open(shutil.make_archive(tmp_path / "again", "zip", tmp_path / folder), "rb")  # noqa: PTH123

    with zipped("vocabularies") as file, pytest.raises(SignserveError, match="holds 3 vocabularies"):
        service.restore("copy", file)
    with zipped("vocabularies/bob") as file:
        service.restore("copy", file)
    assert service.load(model, "copy").result(60).glosses == service.load(model, "bob").result(60).glosses


def test_a_quota_counts_bytes_too(service):
    with pytest.raises(SignserveError, match="1,000 bytes"):
        service.add_example("ann", TAP, quota=Quota(10, 1000))


def test_examples_that_were_stored_in_another_case_join_their_sign(service, model):
    for gloss in ("BOOK", "Wave", "Tap"):
        service.add_example("bob", Example(gloss, CIRCLE.track))
    bob = service.load(model, "bob").result(60)
    assert [each.gloss for each in bob.description.examples] == ["tap", "book", "wave", "tap"]
    assert len(bob.scorer.words) == len(model.scorer(bob.chosen).words) + 2


@pytest.mark.parametrize(("taught", "shown"), [("Family", "family"), ("mom", "mother")])
def test_teaching_a_built_in_sign_makes_no_rival(tmp_path, taught, shown):
    with signserve.load(device="cpu", data_dir=tmp_path) as signs:
        signs.set_vocabulary("mine", extends="everyday")
        sign = signs.demonstration(shown)
        assert signs.teach("mine", taught, sign).gloss == taught.lower()
        best, second, *_ = signs.predict(sign, vocabulary="mine").predictions
        assert best.gloss == shown and best.confidence > 0.9 and second.gloss.lower() != taught.lower()
