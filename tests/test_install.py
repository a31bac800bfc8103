"""The package as a user gets it: in a new environment outside the checkout, with no extras."""

import json
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.servers import run, serve

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Both installs share it, to fetch the dependencies once."""
    venv.create(folder := tmp_path_factory.mktemp("env"), with_pip=True)
    return folder / "bin/python"


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_a_plain_install_recognises_a_clip_without_torch(source, python, clip, tmp_path):
    if source == "wheel":
        subprocess.run(
            [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True, capture_output=True
        )
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([python, "-m", "pip", "uninstall", "--quiet", "--yes", "signserve"], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--no-compile", "-c", ROOT / "constraints.txt", package], check=True
    )
    assert subprocess.run([python, "-c", "import torch"], capture_output=True).returncode == 1

    # A new cache, so this is also the first run, which fetches and converts the tracker's networks.
    flags = ["--cache-dir", tmp_path / "cache"]
    result = run("predict", clip, "--vocabulary", "wlasl100", "--json", *flags, python=python, cwd=tmp_path)
    assert json.loads(result.stdout)["gloss"] == "family"
    with serve(*flags, python=python, cwd=tmp_path) as server:
        assert server.predict(clip).json()["gloss"] == "family"
        assert server.http.get("/").is_success and server.http.get("/web/page.js").is_success
        if sys.platform == "linux":  # a slim container has neither
            libraries = Path(f"/proc/{server.process.pid}/maps").read_text()
            assert not re.search(r" /(usr/)?lib\S*/lib(GL|avcodec)", libraries)
    assert "`train` extra" in run("train", tmp_path, "--out", "run", python=python, cwd=tmp_path).stderr
