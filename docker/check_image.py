"""check_image.py CLIP GLOSS COMMAND...

Run inside the image: starts the server with the image's own command, and has it recognise a clip and store it.
"""

import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import httpx

_HEALTH_CHECK = [sys.executable, "/src/docker/healthcheck.py"]
_START_TIMEOUT_S = 120


def require(condition: bool, fault: str) -> None:
    if not condition:
        sys.exit(f"The image fails its check: {fault}.")


def wait_until_healthy(server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _START_TIMEOUT_S
    while subprocess.run(_HEALTH_CHECK, capture_output=True).returncode:
        require(server.poll() is None and time.monotonic() < deadline, "the server did not become healthy")
        time.sleep(1)


def main(clip: str, gloss: str, *command: str) -> None:
    require(os.getuid() != 0, "it runs as root")
    require(not Path("/proc/net/route").read_text().splitlines()[1:], "the check has a route out")
    key = secrets.token_hex()
    os.environ["SIGNSERVE_API_KEY"] = key
    os.environ["SIGNSERVE_PORT"] = "tcp://127.0.0.1:80"  # as Kubernetes sets it beside a Service named signserve
    content = Path(clip).read_bytes()
    headers = {"Authorization": f"Bearer {key}"}
    with (
        subprocess.Popen(command) as server,
        httpx.Client(base_url="http://127.0.0.1:8000", headers=headers, timeout=60, trust_env=False) as http,
    ):
        try:
            wait_until_healthy(server)
            answer = http.post("/predict", content=content).raise_for_status().json()
            require(answer["gloss"] == gloss, f"the clip was recognised as {answer['gloss']!r}, not {gloss!r}")
            http.put("/vocabularies/check", json={"glosses": []}).raise_for_status()
            http.post("/vocabularies/check/examples", params={"gloss": gloss}, content=content).raise_for_status()
        finally:
            server.terminate()
    print(f"As user {os.getuid()} with no network, the server recognised {gloss!r} and stored it as an example.")


if __name__ == "__main__":
    main(*sys.argv[1:])
