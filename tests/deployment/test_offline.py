"""With the networks cached, the server does its whole job on loopback alone, and tries to reach nothing else."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import ALONE, camera, can_be_alone, serve


def whole_job(clip, folder):
    with serve("--data-dir", folder) as server:
        server.http.put("/vocabularies/mine", json={"glosses": ["book"]}).raise_for_status()
        server.http.post("/vocabularies/mine/examples?gloss=ours", content=clip.read_bytes()).raise_for_status()
        assert server.predict(clip, vocabulary="mine").json()["gloss"] == "ours"
        assert "family" in server.http.post("/caption?vocabulary=wlasl100&format=vtt", content=clip.read_bytes()).text
        with server.stream() as stream:
            assert stream.play(camera(clip)) == ["family"]
        for path in ("/", "/docs", "/openapi.json", "/metrics", "/models/asl", "/vocabularies/mine/export"):
            server.http.get(path).raise_for_status()
        return server.http.base_url.port


@pytest.mark.slow
def test_a_trace_shows_no_address_but_the_servers_own(require, engine, clip, tmp_path):
    require(can_be_alone() and shutil.which("strace"), "needs network namespaces and strace")
    trace = ["strace", "-f", "--seccomp-bpf", "-o", tmp_path / "trace", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    command = [*ALONE, *trace, sys.executable, "-m", "tests.deployment.test_offline", clip, tmp_path]
    port = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[2]).strip()
    addresses = set(re.findall(r"sa_family=AF_INET[^}]*", (tmp_path / "trace").read_text()))
    assert addresses == {f'sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr("127.0.0.1")'}


if __name__ == "__main__":
    print(whole_job(Path(sys.argv[1]), sys.argv[2]))
