import re
import shutil
import socket
import ssl
import subprocess
import sys
import time
import zipfile
from urllib.parse import urljoin

import pytest

from signserve.api.keys import issue_token
from tests import made_up
from tests.servers import ALONE, can_be_alone, certificate, eventually, keypoint_file, keypoints_message, run, serve

KEY, OTHER_KEY = "first-3f9a1c", "second-77b2e0"
WAVE = keypoint_file(made_up.track())


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    flags = [
        "--api-key",
        KEY,
        "--api-key",
        OTHER_KEY,
        "--log-level",
        "debug",
        "--data-dir",
        tmp_path_factory.mktemp("d"),
    ]
    with serve(*flags) as running:
        yield running


@pytest.fixture(scope="module")
def token(locked):
    answer = locked.http.post("/tokens", headers=bearer(KEY))
    assert (answer.json()["expires_in"], answer.headers["cache-control"]) == (300, "no-store")
    return answer.json()["token"]


def statuses(server, headers):
    """Of every route that the server describes."""
    return {
        f"{method.upper()} {path}": server.http.request(
            method, re.sub(r"{\w+}", "x", path), headers=headers
        ).status_code
        for path, methods in server.http.get("/openapi.json").json()["paths"].items()
        for method in methods
    }


@pytest.mark.parametrize("headers", [{}, bearer("wrong"), bearer(KEY[:-1]), {"Authorization": b"Bearer \xff"}])
def test_only_the_probes_and_the_pages_need_no_key(locked, headers):
    assert {route for route, status in statuses(locked, headers).items() if status != 401} == {
        "GET /healthz",
        "GET /readyz",
    }
    assert all(locked.http.get(path).is_success for path in ("/", "/docs", "/web/client.js"))
    assert locked.http.get("/models").headers["www-authenticate"] == "Bearer"


def test_each_key_opens_everything(locked):
    for key in (KEY, OTHER_KEY):
        assert not {401, 403} & set(statuses(locked, bearer(key)).values())


def test_a_token_can_only_recognise(locked, token):
    assert {route for route, status in statuses(locked, bearer(token)).items() if status != 403} == {
        *(f"POST /{route}" for route in ("predict", "match", "caption", "keypoints", "verify")),
        "GET /demonstration",
        *(
            f"GET /{route}"
            for route in (
                "healthz",
                "readyz",
                "access",
                "models",
                "models/{name}",
                "vocabularies",
                "vocabularies/{name}",
            )
        ),
    }
    assert locked.http.post("/predict", content=WAVE, headers=bearer(token)).is_success


def test_a_token_cannot_outlive_its_time_or_its_key(locked, token):
    _, expiry, signature = token.split(".")
    assert int(expiry) / 1000 == pytest.approx(time.time() + 300, abs=120)
    tries = [issue_token(KEY, -1), f"sst.{int(expiry) + 10**9}.{signature}", issue_token("withdrawn", 60)]
    codes = [locked.http.get("/models", headers=bearer(each)).json()["error"]["code"] for each in tries]
    assert codes == ["token_expired", "unauthorized", "unauthorized"]


def test_a_stream_takes_a_header_or_the_subprotocols_and_never_the_url(locked, token):
    with locked.stream(additional_headers=bearer(KEY)) as program, locked.stream(subprotocols=["token", token]) as page:
        assert page.socket.subprotocol == "token"
        assert [s.ask(keypoints_message(made_up.frame(0)))["type"] for s in (program, page)] == ["ack", "ack"]
    for query, options in (("", {}), (f"token={token}", {}), ("", {"subprotocols": ["token", "wrong"]})):
        with locked.stream(query, **options) as stream:
            assert (stream.first["code"], stream.close_code()) == ("unauthorized", 1008)


def test_the_log_has_request_ids_and_no_secret_or_user_text(locked, token):
    locked.http.put("/vocabularies/private", json={"glosses": []}, headers=bearer(KEY))
    own_id = {"X-Request-ID": "mine-1", **bearer(KEY)}
    assert locked.http.post("/vocabularies/private/examples?gloss=intimate", content=WAVE, headers=own_id).is_success
    with locked.stream(subprotocols=["token", token]) as stream:
        stream.ask(keypoints_message(made_up.frame(0)))
        stream_id = stream.socket.response.headers["x-request-id"]
    given_id = locked.http.get("/models", headers={"X-Request-ID": "not plain"}).headers["x-request-id"]

    def entry(request_id):
        return eventually(lambda: [e for e in locked.entries() if e.get("request_id") == request_id])[0]

    assert (entry("mine-1")["route"], entry("mine-1")["status"]) == ("/vocabularies/{name}/examples", 201)
    assert entry(given_id)["status"] == 401 and entry(stream_id)["used"] == 1
    assert not any(text in locked.log.read_text() for text in (KEY, OTHER_KEY, token, "private", "intimate"))


@pytest.mark.parametrize(
    ("origin", "host", "allowed"),
    [
        ("http://localhost:8000", "localhost:8000", True),
        ("http://[::1]:8000", "[::1]:8000", True),
        ("https://signs.example", "signs.example", False),  # through a proxy with TLS
        ("http://localhost:3000", "localhost:8000", False),
        ("http://rebound.example:8000", "rebound.example:8000", False),
        ("null", "localhost:8000", False),
    ],
)
def test_on_loopback_only_the_servers_own_page_changes_vocabularies(server, origin, host, allowed):
    answer = server.http.delete("/vocabularies/absent", headers={"Origin": origin, "Host": host})
    assert answer.status_code == (404 if allowed else 403)


@pytest.mark.parametrize(
    ("flags", "first_words"),
    [([], "signserve: Other machines"), (["--no-auth"], "Running"), (["--api-key", KEY], "Running")],
)
@pytest.mark.slow
def test_any_other_address_needs_a_key_unless_told_otherwise(require, engine, flags, first_words):
    require(can_be_alone(), "needs network namespaces")
    command = [*ALONE, sys.executable, "-m", "signserve", "serve", "--host", "0.0.0.0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        first_line = process.stderr.readline()
        process.kill()
    assert first_line.startswith(first_words)


def test_tls(require, tmp_path):
    require(shutil.which("openssl"), "needs openssl")
    cert, key = certificate(tmp_path)
    trust = ssl.create_default_context(cafile=cert)
    with serve("--tls-cert", cert, "--tls-key", key, verify=trust) as server, server.stream(ssl=trust) as stream:
        assert server.url.startswith("https://") and stream.first["type"] == "ready"
    assert "must name a PEM certificate" in run("serve", "--port", 0, "--tls-cert", key, timeout=60).stderr


def test_a_missing_key_is_said_before_the_body_is_judged(locked):
    for body in (b"{broken", b" " * (2 << 20)):
        put = {"content": body, "headers": {"content-type": "application/json"}}
        assert locked.http.put("/vocabularies/mine", **put).status_code == 401
        put["headers"] |= bearer(KEY)
        assert locked.http.put("/vocabularies/mine", **put).status_code in (413, 422)
    with socket.create_connection((locked.http.base_url.host, locked.http.base_url.port), 30) as connection:
        connection.sendall(b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_probes_answer_head(locked):
    assert [locked.http.head(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 200]


def test_a_keyless_server_exports_only_to_its_own_host(server):
    server.http.put("/vocabularies/private", json={"glosses": ["book"]})
    statuses = {
        host: server.http.get("/vocabularies/private/export", headers={"Host": host}).status_code
        for host in ("localhost:8000", "127.0.0.1", "[::1]:80", "rebound.example:8000")
    }
    server.http.delete("/vocabularies/private")
    assert list(statuses.values()) == [200, 200, 200, 403]


PROXY_HEADERS = [
    {"X-Forwarded-For": "203.0.113.9"},
    {"X-Forwarded-Proto": "https"},
    {"Forwarded": "for=203.0.113.9"},
    {"X-Real-IP": "203.0.113.9"},
    {"CF-Connecting-IP": "203.0.113.9"},
    {"Via": "1.1 Caddy"},
]


@pytest.mark.parametrize("headers", PROXY_HEADERS, ids=lambda headers: next(iter(headers)))
def test_a_keyless_server_refuses_what_a_proxy_forwards(server, headers):
    for method, path in (("PUT", "/vocabularies/theirs"), ("GET", "/vocabularies"), ("POST", "/predict")):
        answer = server.http.request(method, path, json={"glosses": []}, headers=headers)
        assert (answer.status_code, answer.json()["error"]["code"]) == (403, "forwarded")
        assert "--no-auth" in answer.json()["error"]["message"]
    assert server.http.get("/vocabularies/theirs").status_code == 404
    with server.stream(additional_headers=headers) as stream:
        assert (stream.first["code"], stream.close_code()) == ("forwarded", 1008)


@pytest.mark.parametrize("start", ["HTTP/1.0\r\nHost: 127.0.0.1:8000", "HTTP/1.1\r\nHost: 203.0.113.9"])
def test_a_proxy_that_adds_no_header_gets_only_a_tokens_rights(server, start):
    def status(request):
        with socket.create_connection((server.http.base_url.host, server.http.base_url.port), 30) as connection:
            connection.sendall(f"{request} {start}\r\n\r\n".encode())
            return int(connection.recv(100).split()[1])

    requests = ("DELETE /vocabularies/absent", "GET /vocabularies/absent/export", "GET /models")
    assert list(map(status, requests)) == [403, 403, 200]


def test_with_a_key_or_no_auth_a_proxy_is_let_in(locked):
    headers = {**PROXY_HEADERS[0], "Host": "signs.example", "Origin": "https://signs.example"}
    assert locked.http.delete("/vocabularies/absent", headers=headers | bearer(KEY)).status_code == 404
    with serve("--no-auth") as server:
        assert server.http.delete("/vocabularies/absent", headers=headers).status_code == 404


@pytest.mark.parametrize(
    ("path", "target"),
    [("docs/", "docs"), ("models/asl/", "models/asl"), ("vocabularies/?a=b", "vocabularies?a=b"), ("web", "web/")],
)
def test_a_redirect_stays_inside_a_proxys_prefix(server, path, target):
    prefix = "https://site.example/signs/"
    assert urljoin(prefix + path, server.http.get(f"/{path}").headers["location"]) == prefix + target


def test_a_read_only_data_folder_can_be_exported(require, tmp_path):
    require(can_be_alone(), "needs namespaces")
    run("vocabulary", "choose", "mine", "book", "--data-dir", tmp_path / "data")
    (tmp_path / "data/vocabularies/.left.tmp").mkdir()
    script = 'mount --bind -o ro "$0/data" "$0/data" && "$1" -m signserve vocabulary export mine "$0/mine.zip"'
    command = ["unshare", "--mount", "--map-root-user", "sh", "-c", f'{script} --data-dir "$0/data"']
    subprocess.run([*command, tmp_path, sys.executable], check=True)
    assert zipfile.ZipFile(tmp_path / "mine.zip").namelist() == ["vocabulary.json"]
