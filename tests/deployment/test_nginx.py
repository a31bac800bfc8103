"""The recipe in docker/nginx/, with a real nginx."""

import json
import shutil
import ssl
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx

from tests import made_up
from tests.servers import certificate, eventually, free_port, keypoint_file, keypoints_message, serve

RECIPE = Path(__file__).parents[2] / "docker/nginx/signserve.conf"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def test_the_page_a_stream_and_a_large_upload_pass_through(require, tmp_path):
    require(shutil.which("nginx") and shutil.which("openssl"), "needs nginx and openssl")
    trust = ssl.create_default_context(cafile=certificate(tmp_path)[0])
    address = f"127.0.0.1:{free_port()}"
    headers = {"Authorization": "Bearer sesame", "Origin": f"https://{address}"}
    with serve("--api-key", "sesame") as server:
        recipe = RECIPE.read_text().replace("127.0.0.1:8000", server.url[7:]).replace("443", address)
        recipe = recipe.replace("/etc/ssl/signserve", str(tmp_path)).replace("/var/log/nginx", str(tmp_path))
        folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in TEMPORARY)
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {folders} {recipe} }}"
        )
        with (
            subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx,
            httpx.Client(base_url=f"https://{address}", headers=headers, verify=trust, trust_env=False) as http,
        ):

            def is_up():
                with suppress(httpx.TransportError):
                    return http.get("/").is_success

            try:
                eventually(is_up)
                padded = keypoint_file(made_up.track()) + b" " * (3 << 20)
                assert http.post("/predict", params={"glosses": ["book"] * 2000}, content=padded).json()["predictions"]
                lines = http.post("/caption?progress=true", content=padded).text.splitlines()
                assert "captions" in json.loads(lines[-1])
                proxied = replace(server, url=f"https://{address}")
                token = http.post("/tokens").json()["token"]
                with proxied.stream(ssl=trust, origin=headers["Origin"], subprotocols=["token", token]) as stream:
                    assert stream.ask(keypoints_message(made_up.frame(0)))["type"] == "ack"
                assert http.post("/tokens", headers={"Origin": "https://other.example"}).status_code == 403
            finally:
                nginx.terminate()
    log = (tmp_path / "signserve.log").read_text()
    assert "POST 200" in log and "book" not in log
