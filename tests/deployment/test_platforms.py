"""Installing on machines other than the one that the tests run on."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PLATFORMS = [
    ("linux", "6.22.0", "x86_64"),
    ("linux", "6.1.0", "aarch64"),
    ("win32", "11", "AMD64"),
    *(("darwin", release, machine) for release in ("22.6.0", "23.6.0") for machine in ("arm64", "x86_64")),
]


@pytest.mark.parametrize("platform", PLATFORMS, ids="-".join)
def test_each_platform_has_one_pin_for_a_package_and_the_project_admits_it(platform):
    environment = dict(zip(("sys_platform", "platform_release", "platform_machine"), platform, strict=True))

    def applying(lines):
        requirements = [Requirement(line) for line in lines if not line.startswith("#")]
        return [each for each in requirements if not each.marker or each.marker.evaluate(environment)]

    pins = applying((ROOT / "constraints.txt").read_text().splitlines())
    versions = {canonicalize_name(pin.name): next(iter(pin.specifier)).version for pin in pins}
    assert len(versions) == len(pins)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in applying([*project["dependencies"], *project["optional-dependencies"]["tensorrt"]]):
        assert needed.name == "pip" or versions[canonicalize_name(needed.name)] in needed.specifier, needed


@pytest.mark.parametrize(("target", "version"), [("serve", (3, 10)), (".venv-mediapipe", (3, 13))])
def test_make_refuses_the_wrong_python_before_it_makes_an_environment(target, version, tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", "constraints-mediapipe.txt"):
        shutil.copy(ROOT / name, tmp_path)
    python = tmp_path / "python"
    python.write_text(f"#!{sys.executable}\nimport sys\nsys.version_info = {version}\nexec(sys.argv[2])\n")
    python.chmod(0o755)
    result = subprocess.run(["make", target, f"PYTHON={python}"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and "This needs Python 3.11 or" in result.stderr
    assert "is {}.{}.".format(*version) in result.stderr
    assert not list(tmp_path.glob(".venv*"))
