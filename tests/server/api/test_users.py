"""One server for many users: every route and stream message, under every kind of credential."""

import io
import json
import re
import zipfile
from typing import get_args

import pytest
from starlette.routing import Route, WebSocketRoute

from signserve import protocol
from signserve.api.app import ROUTERS
from signserve.client import Client, SignserveError
from tests import made_up
from tests.servers import keypoint_file, keypoints_message, picture_message, run, serve
from tests.videos import empty_room

KEY = "first-3f9a1c"
WAVE, TAP, CIRCLE = (keypoint_file(made_up.track(kind)) for kind in ("wave", "tap", "circle"))
CALLERS = ("nobody", "plain", "other", "owner")

PUBLIC, ANY_TOKEN, KEY_ALONE = (200, 200, 200, 200), (401, 200, 200, 200), (401, 403, 403, 403)
USES, OWNS = (401, 200, 404, 200), (401, 403, 404, 200)
# What each of CALLERS gets for bob's vocabulary. 200 stands for any success.
RULES = {
    **dict.fromkeys(["GET /", "GET /docs", "GET /healthz", "HEAD /healthz", "GET /readyz", "HEAD /readyz"], PUBLIC),
    **dict.fromkeys(["GET /models", "GET /models/{name}", "GET /vocabularies", "GET /access"], ANY_TOKEN),
    **dict.fromkeys(["POST /predict", "POST /match", "POST /caption", "POST /verify", "POST /keypoints"], USES),
    **dict.fromkeys(["GET /metrics", "POST /tokens", "POST /vocabularies/{name}/import"], KEY_ALONE),
    "GET /demonstration": OWNS,
    "GET /vocabularies/{name}": USES,
    "PUT /vocabularies/{name}": KEY_ALONE,
    "DELETE /vocabularies/{name}": KEY_ALONE,
    "POST /vocabularies/{name}/examples": OWNS,
    "GET /vocabularies/{name}/examples/{example_id}": OWNS,
    "DELETE /vocabularies/{name}/examples/{example_id}": OWNS,
    "GET /vocabularies/{name}/export": (401, 403, 404, 403),  # it would have the class's recordings
}
OPENS = ("unauthorized", "ready", "unknown_vocabulary", "ready")
# Each is sent on a stream of `everyday`, after a `configure` for bob's vocabulary. Nobody has no stream to send on.
MESSAGE_RULES = {
    "configure": ("configured", "unknown_vocabulary", "configured"),
    "correct": ("needs_key", "read_only", "corrected"),
    "flush": ("flushed",) * 3,
    "close": ("flushed",) * 3,
    "keepalive": ("flushed",) * 3,
    **dict.fromkeys(["keypoints", "packed keypoints", "batch", "picture"], ("ack",) * 3),
}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"} if secret else {}


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    with serve("--api-key", KEY, "--data-dir", tmp_path_factory.mktemp("d"), "--quota-examples", 4) as server:
        server.admin = admin = Client(server.url, KEY)
        admin.set_vocabulary("class", extends="everyday")
        server.class_example = admin.teach("class", "class-sign", CIRCLE).id
        admin.set_vocabulary("bob", extends=["class"])
        admin.set_vocabulary("eve", ["book"])
        admin.teach("bob", "bobs-sign", WAVE)
        server.tokens = {
            "nobody": None,
            "plain": admin.token().token,
            "other": admin.token(["eve"], teach=True).token,
            "owner": admin.token(["bob"], teach=True).token,
        }
        with admin:
            yield server


def ask(server, caller, method, path, **request):
    return server.http.request(method, path, headers=bearer(server.tokens.get(caller, caller)), **request)


def test_every_route_and_message_has_a_rule():
    routes = [route for router in ROUTERS for route in router.routes]
    assert {f"{verb} {each.path}" for each in routes if isinstance(each, Route) for verb in each.methods} == set(RULES)
    assert [each.path for each in routes if isinstance(each, WebSocketRoute)] == ["/stream"]
    controls = get_args(protocol.ControlMessage.__annotations__["type"])
    assert len(get_args(protocol.ClientMessage)) - 1 + len(controls) == len(MESSAGE_RULES)


@pytest.mark.parametrize("route", RULES)
def test_a_route_keeps_its_rule(school, route):
    method, path = route.split()
    example = school.admin.teach("bob", "bobs-sign", TAP).id
    url = path.format(name="asl" if "models" in path else "bob", example_id=example)
    request = {"params": {"gloss": "bobs-sign"}} if RULES[route] in (USES, OWNS) else {}
    if request and "{name}" not in path:
        request["params"]["vocabulary"] = "bob"
    if method == "PUT":
        request["json"] = {"extends": ["eve"]}
    elif method == "POST" and path != "/tokens":
        request["files"] = {"file": TAP, "grammar": b'{"phrases": ["bobs-sign"]}'}
    answers = [ask(school, caller, method, url, **request) for caller in CALLERS]
    assert tuple(200 if answer.is_success else answer.status_code for answer in answers) == RULES[route]
    if answers[2].status_code == 404:  # just as for one that is not there
        assert answers[2].text == ask(school, KEY, "GET", "/vocabularies/absent").text.replace("absent", "bob")
    elif RULES[route] == ANY_TOKEN:
        assert not any(f'"{text}"' in answers[2].text for text in ("bob", "bobs-sign", "class-sign"))
    assert ask(school, "owner", "GET", "/vocabularies/bob").json()["inherited"][-1] == "class-sign"


def test_a_stream_opens_by_the_same_rule(school):
    def first(caller):
        with school.stream("vocabulary=bob", additional_headers=bearer(school.tokens[caller])) as stream:
            return stream.first.get("code", stream.first["type"])

    assert tuple(map(first, CALLERS)) == OPENS


@pytest.mark.parametrize("kind", MESSAGE_RULES)
def test_a_stream_message_keeps_its_rule(school, kind):
    frames = made_up.track("wave", 1200).frames()
    configure = json.dumps({"type": "configure", "vocabulary": "bob"})
    sent = {
        "configure": [configure],
        "correct": [json.dumps({"type": "correct", "start_ms": 0, "end_ms": frames[-1].t_ms, "gloss": "bobs-sign"})],
        "keepalive": ['{"type": "keepalive"}', '{"type": "flush"}'],
        "keypoints": [keypoints_message(made_up.frame(9000))],
        "packed keypoints": [protocol.PackedKeypointsMessage(9000, 600, 600, frames[0].points.tobytes()).encode()],
        "batch": [
            b"".join(
                protocol.PackedKeypointsMessage(t_ms, 600, 600, frames[0].points.tobytes()).encode()
                for t_ms in (9000, 9066)
            )
        ],
        "picture": [picture_message(9000, empty_room()[0])],
    }.get(kind, [json.dumps({"type": kind})])
    answers = []
    for caller in CALLERS[1:]:
        with school.stream("vocabulary=everyday", subprotocols=["token", school.tokens[caller]]) as stream:
            stream.socket.send(configure)
            stream.until("configured", "error")
            heard = stream.play(map(keypoints_message, frames))
            assert (heard == ["bobs-sign"]) == (caller != "other")
            for message in sent:
                stream.socket.send(message)
            answer = stream.until("ack", "error", "configured", "corrected", "flushed")
            answers.append(answer.get("code", answer["type"]))
    assert tuple(answers) == MESSAGE_RULES[kind]


def test_a_token_lists_its_own_and_the_shipped_ones(school):
    for path in ("/vocabularies", "/models", "/models/asl"):
        listed = ask(school, "owner", "GET", path).json()
        names = listed.get("models", [listed])[0]["vocabularies"]
        assert {each["name"] if isinstance(each, dict) else each for each in names if "wlasl" not in str(each)} == {
            "everyday",
            "bob",
        }
    assert ask(school, "owner", "GET", "/access").json() == {"key": False, "vocabularies": ["bob"], "teach": ["bob"]}


def test_a_student_uses_the_classs_signs_and_cannot_reach_the_class(school):
    assert ask(school, "owner", "POST", "/predict?vocabulary=bob", content=CIRCLE).json()["gloss"] == "class-sign"
    assert ask(school, "owner", "GET", "/vocabularies/bob").json()["extends"] == []
    assert ask(school, KEY, "GET", "/vocabularies/bob").json()["extends"] == ["class"]
    refused = [
        ask(school, "owner", "GET", "/demonstration?vocabulary=bob&gloss=class-sign"),
        ask(school, "owner", "GET", "/vocabularies/bob/export"),
        *(
            ask(school, "owner", verb, f"/vocabularies/bob/examples/{school.class_example}")
            for verb in ("GET", "DELETE")
        ),
    ]
    assert [each.status_code for each in refused] == [403, 403, 404, 404]
    assert not any(re.search(r"class(?!-sign)", each.text) for each in refused)


def test_a_token_may_read_one_vocabulary_and_teach_another(school):
    token = school.admin.token(["bob", "class"], teach=["bob"]).token
    assert ask(school, token, "GET", "/demonstration?vocabulary=bob&gloss=class-sign").is_success
    exported = ask(school, token, "GET", "/vocabularies/bob/export").content
    assert f"examples/{school.class_example}.json" in zipfile.ZipFile(io.BytesIO(exported)).namelist()
    assert ask(school, token, "POST", "/vocabularies/class/examples?gloss=x", content=TAP).status_code == 403
    with school.stream("vocabulary=class", subprotocols=["token", token]) as stream:
        assert stream.ask('{"type": "correct", "start_ms": 0, "end_ms": 1, "gloss": "x"}')["code"] == "needs_key"


def test_a_tokens_scope_cannot_be_changed(school):
    token = school.tokens["other"]
    for changed in (token.replace("eve", "bob"), token.replace("~eve!", ""), token.replace("eve!", "eve!bob~")):
        assert ask(school, changed, "GET", "/vocabularies/bob").status_code == 401


def test_a_token_teaches_within_its_quota_and_a_retry_does_not_count(school):
    with Client(school.url, school.tokens["other"]) as eve:
        ids = [eve.teach("eve", f"sign {n}", WAVE).id for n in range(4)]
        assert eve.teach("eve", "SIGN 0", WAVE).id == ids[0]
        with pytest.raises(SignserveError, match="to 4 examples"):
            eve.teach("eve", "one more", WAVE)
    assert school.admin.teach("eve", "one more", WAVE).id not in ids


@pytest.mark.parametrize(
    "asked",
    [
        {"params": {"vocabulary": "bob"}},
        {"data": {"vocabularies": "bob"}},
        *(
            {"json": body}
            for body in (
                {"vocabulary": "bob"},
                {"vocabularies": "bob"},
                {"vocabularies": None},
                {"vocabularies": ["Bob!"]},
                {"vocabularies": ["bob\n"]},
                {"vocabularies": ["bob"], "teach": "false"},
                {"vocabularies": ["bob"], "teach": ["eve"]},
                {"vocabularies": ["bob"], "seconds": 5},
                {"teach": True},
                ["bob"],
            )
        ),
        {"content": b"null"},
    ],
)
def test_a_scope_that_is_not_understood_gives_no_token(school, asked):
    assert ask(school, KEY, "POST", "/tokens", **asked).status_code == 422


def test_a_repeated_option_is_an_error(school):
    for query in ("vocabulary=eve&vocabulary=bob", "vocabulary=bob&vocabulary=eve", "top_k=1&top_k=2"):
        assert "given 2 times" in ask(school, "other", "POST", f"/predict?{query}", content=WAVE).text
        with school.stream(query, additional_headers=bearer(KEY)) as stream:
            assert stream.first["code"] == "bad_request"
    assert "given 2 times" in run("predict", "clip.mp4", "--vocabulary", "a", "--vocabulary", "b").stderr


def test_a_server_with_no_key_keeps_a_token_to_its_scope(server):
    server.http.put("/vocabularies/theirs", json={"glosses": ["book"]})
    token = server.http.post("/tokens", json={"vocabularies": []}).json()["token"]
    assert server.http.get("/vocabularies/theirs", headers=bearer(token)).status_code == 404
    assert server.http.delete("/vocabularies/theirs").is_success
