from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests import made_up
from tests.servers import camera, keypoint_file, keypoints_message, serve
from tests.videos import empty_room, encode


@pytest.fixture
def mine(server):
    server.http.put("/vocabularies/mine", json={"glosses": []}).raise_for_status()
    yield
    server.http.delete("/vocabularies/mine")


def teach(server, gloss, content, name="mine"):
    content = content if isinstance(content, bytes) else content.read_bytes()
    return server.http.post(f"/vocabularies/{name}/examples", params={"gloss": gloss}, content=content)


def gesture(kind, length=1000):
    return keypoint_file(made_up.track(kind, length))


def test_a_sign_taught_by_one_signer_is_known_from_another(server, mine, videos, clip, other_clip):
    server.http.put("/vocabularies/mine", json={"glosses": ["walk", "book"]})
    assert teach(server, "你好", videos["train"]["family"][0]).status_code == 201
    assert [server.predict(each, vocabulary="mine").json()["gloss"] for each in (clip, other_clip)] == [
        "你好",
        "walk",
    ]
    with server.stream("vocabulary=mine") as stream:
        assert stream.play(camera(clip)) == ["你好"]


def test_an_open_stream_learns_at_once(server, mine):
    teach(server, "first", gesture("tap"))
    with server.stream("vocabulary=mine") as stream:
        teach(server, "second", gesture("wave"))
        assert stream.play(map(keypoints_message, made_up.track("wave", 1200).frames())) == ["second"]


@pytest.mark.parametrize("gloss", ["<b>", "../x", "-->", "=1+1", "größe", "null"])
def test_any_gloss_stays_text(server, mine, gloss):
    teach(server, gloss, gesture("wave"))
    assert server.predict(gesture("wave", 1200), vocabulary="mine").json()["gloss"] == gloss


def test_warnings(server, mine, clip):
    def codes(gloss, content):
        return [warning["code"] for warning in teach(server, gloss, content).json()["warnings"]]

    server.http.put("/vocabularies/mine", json={"glosses": ["family"]})
    assert codes("one", gesture("wave")) == codes("one", gesture("wave", 1200)) == codes("two", gesture("tap")) == []
    assert codes("three", gesture("wave")) == codes("four", clip) == ["too_alike"]
    assert "few_hands" in codes("five", gesture("circle", 100))
    for content, code in ((gesture("rest"), "no_hands"), (encode(empty_room()), "no_person")):
        assert teach(server, "six", content).json()["error"]["code"] == code
    assert "six" not in server.http.get("/vocabularies/mine").text


def test_forgetting(server, mine):
    first, second = (teach(server, kind, gesture(kind)).json()["id"] for kind in ("wave", "tap"))
    assert [server.http.delete(f"/vocabularies/mine/examples/{first}").status_code for _ in range(2)] == [204, 404]
    assert server.http.get("/vocabularies/mine").json()["examples"] == [{"id": second, "gloss": "tap"}]
    assert server.predict(gesture("wave"), vocabulary="mine").json()["predictions"][0]["gloss"] == "tap"


def test_teachers_at_once(server, mine):
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda n: teach(server, f"sign {n}", gesture("wave")).json()["id"], range(24)))
    assert [example["id"] for example in server.http.get("/vocabularies/mine").json()["examples"]] == sorted(ids)


def test_refusals(server, mine):
    answers = [
        server.http.put("/vocabularies/wlasl100", json={"glosses": []}),
        server.http.delete("/vocabularies/wlasl100"),
        teach(server, "x", gesture("wave"), "wlasl100"),
        teach(server, "x", gesture("wave"), "absent"),
        teach(server, " ", gesture("wave")),
        server.http.put("/vocabularies/Bad", json={"glosses": []}),
        server.http.put("/vocabularies/mine", json={"glosses": "book"}),
        server.http.put("/vocabularies/mine", json={"gloses": ["book"]}),
        server.predict(gesture("wave"), vocabulary="mine"),
        server.http.put("/vocabularies/mine", json={"glosses": ["boook"]}),
    ]
    assert [answer.status_code for answer in answers] == [403, 403, 403, 404, 422, 422, 422, 422, 409, 422]
    assert "Did you mean 'book'" in answers[-1].json()["error"]["message"]


def test_export_and_import(server, mine):
    teach(server, "hello", gesture("wave"))
    exported = server.http.get("/vocabularies/mine/export").content
    server.http.delete("/vocabularies/mine")
    assert "mine" not in server.http.get("/vocabularies").text
    assert server.http.post("/vocabularies/mine/import", files={"file": exported}).status_code == 201
    assert server.predict(gesture("wave"), vocabulary="mine").json()["gloss"] == "hello"


def test_examples_survive_a_kill_and_a_damaged_neighbour(tmp_path):
    with serve("--data-dir", tmp_path) as server:
        server.http.put("/vocabularies/mine", json={"glosses": ["book"]})
        _, spoilt = (teach(server, kind, gesture(kind)).json()["id"] for kind in ("wave", "tap"))
        server.process.kill()
    (tmp_path / f"vocabularies/mine/examples/{spoilt}.json").write_text("{")
    with serve("--data-dir", tmp_path) as server:
        assert server.predict(gesture("wave"), vocabulary="mine").json()["gloss"] == "wave"
        (problem,) = server.http.get("/vocabularies/mine").json()["problems"]
        assert spoilt in problem["message"]
        assert server.http.delete(f"/vocabularies/mine/examples/{spoilt}").status_code == 204


def test_with_a_sentence_model_first_a_taught_vocabulary_can_be_changed_read_and_imported(tmp_path):
    sentences = Path(__file__).parents[3] / "stored/version1/sentence-bundle"
    with serve("--data-dir", tmp_path, "--model", sentences, "--model", "asl") as server:
        server.http.put("/vocabularies/mine", json={"glosses": []})
        assert teach(server, "hello", gesture("wave")).status_code == 201
        changed = server.http.put("/vocabularies/mine", json={"glosses": ["tap"]}).raise_for_status().json()
        assert (changed["glosses"], changed["examples"][0]["gloss"]) == (["tap"], "hello")
        assert [problem["code"] for problem in changed["problems"]] == ["cannot_teach"]
        exported = server.http.get("/vocabularies/mine/export").content
        assert server.http.post("/vocabularies/copy/import", content=exported).json() == changed | {"name": "copy"}
        assert server.predict(gesture("wave"), vocabulary="mine").json()["gloss"] == "hello"
