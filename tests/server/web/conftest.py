from pathlib import Path

import pytest

from tests.browsers import camera_flags
from tests.videos import pictures_of


@pytest.fixture
def modules(require):
    folder = Path(__file__).parents[3] / "examples/node_modules"
    require(folder.is_dir(), "needs npm, and `make examples/node_modules`")
    return folder


@pytest.fixture(scope="session")
def fake_camera(clip, tmp_path_factory):
    """It repeats the clip every 3.4 s, so that a recording holds it once."""
    pictures = pictures_of(clip, 15)
    return camera_flags((pictures[:1] * 51 + pictures)[-51:], tmp_path_factory.mktemp("camera"))
