"""The files in docker/, with a real Prometheus."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml

from signserve.settings import load_settings
from tests.servers import camera, eventually, free_port, serve

DOCKER = Path(__file__).parents[2] / "docker"


def moved(text, folder):
    """With the container's paths of the key in `folder`."""
    return text.replace("/tmp/", f"{folder}/").replace("/run/secrets/api_key", f"{folder}/secret")


@pytest.fixture
def configuration(require, tmp_path):
    """Writes the shipped one, with a local server and folder in place of compose's."""
    require(shutil.which("prometheus") and shutil.which("promtool"), "needs Debian's package prometheus")

    def write(target):
        config = yaml.safe_load((DOCKER / "prometheus/prometheus.yml").read_text())
        config["global"]["scrape_interval"], (job,) = "1s", config["scrape_configs"]
        job["static_configs"][0]["targets"] = [target]
        job["authorization"]["credentials_file"] = moved(job["authorization"]["credentials_file"], tmp_path)
        shutil.copy(DOCKER / "prometheus/alerts.yml", tmp_path)
        (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
        return tmp_path / "prometheus.yml"

    return write


@pytest.mark.slow
def test_every_query_of_the_dashboard_has_data_under_load(configuration, clip, tmp_path):
    panels = json.loads((DOCKER / "grafana/dashboards/signserve.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    address, key = f"127.0.0.1:{free_port()}", {"Authorization": "Bearer sesame"}

    def answered(query):
        with suppress(httpx.TransportError, ValueError):  # it is still starting
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": query}, trust_env=False).json()
            return any(math.isfinite(float(series["value"][1])) for series in answer["data"]["result"])

    keys = "sesame, another"  # as while a key is being changed
    (tmp_path / "secret").write_text(keys)
    entrypoint = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]["prometheus"]["entrypoint"]
    command = [moved(part, tmp_path).replace("$$", "$") for part in entrypoint]
    with serve(env=os.environ | {"SIGNSERVE_API_KEY": keys}) as server:
        server.http.headers.update(key)
        flags = {
            "config.file": configuration(server.url[7:]),
            "storage.tsdb.path": tmp_path,
            "web.listen-address": address,
        }
        with subprocess.Popen([*command, *(f"--{name}={value}" for name, value in flags.items())]) as prometheus:
            try:
                eventually(lambda: answered("up == 1"))
                for _ in range(10):
                    server.predict(clip).raise_for_status()
                    with server.stream(additional_headers=key) as stream:
                        stream.play(camera(clip))
                    if not (unanswered := [query for query in queries if not answered(query)]):
                        break
                assert len(queries) > 15 and not unanswered
                names = set(re.findall(r"signserve_\w+", (DOCKER / "prometheus/alerts.yml").read_text()))
                assert all(map(answered, names))
            finally:
                prometheus.terminate()


def test_promtool_accepts_the_rules_and_the_configuration(configuration, tmp_path):
    (tmp_path / "api_key").write_text("sesame")
    subprocess.run(["promtool", "check", "config", configuration("127.0.0.1:8000")], check=True)
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml")], check=True)


def test_the_images_health_check(server):
    def status(port):
        command = [sys.executable, DOCKER / "healthcheck.py"]
        return subprocess.run(command, env=os.environ | {"SIGNSERVE_PORT": str(port)}, capture_output=True).returncode

    assert (status(server.http.base_url.port), status(free_port())) == (0, 1)


def test_the_cuda_image_has_a_name_of_its_own():
    cpu, cuda = (yaml.safe_load((DOCKER / name).read_text()) for name in ("compose.yaml", "compose.cuda.yaml"))
    cpu_name = cpu["services"]["signserve"].get("image", f"{cpu['name']}-signserve")
    assert cuda["services"]["signserve"].get("image", cpu_name) != cpu_name


def test_a_kubernetes_service_named_signserve_does_not_set_the_port(monkeypatch):
    for value, port in (("tcp://10.0.0.1:80", 8000), ("9000", 9000)):
        monkeypatch.setenv("SIGNSERVE_PORT", value)
        assert load_settings().port == port
        assert load_settings(port=1234).port == 1234
