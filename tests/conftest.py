import csv
import os
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import settings

from signserve.bundles.bundle import open_bundle
from signserve.engine import Engine
from signserve.recognition.recogniser import Recogniser
from signserve.settings import Settings
from tests.servers import serve

# Tests run side by side, and a pool of threads that must share its cores spends its time spinning.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def require():
    """Skips for want of something, except in CI, which must have everything."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session", autouse=True)
def _own_data_folder(tmp_path_factory):
    """No test touches the user's vocabularies. The cache folder is shared, to spare the networks' download."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGNSERVE_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def data(require):
    folder = Path(os.environ.get("SIGNSERVE_TEST_DATA", "unset"))
    require((folder / "wlasl").is_dir(), "needs real clips: set SIGNSERVE_TEST_DATA (docs/development.md)")
    return folder.resolve()


@pytest.fixture(scope="session")
def videos(data):
    """Each split's videos of each gloss."""
    found = defaultdict(lambda: defaultdict(list))
    with (data / "wlasl/clips.csv").open() as file:
        for row in csv.DictReader(file):
            if row["has_video"] == "True":
                found[row["signer_split"]][row["gloss"]].append(data / f"wlasl/videos/{row['clip']}.mp4")
    return found


@pytest.fixture(scope="session")
def clip(videos):
    """The sign "family", by a signer whom the model never saw."""
    return videos["val"]["family"][-1]


@pytest.fixture(scope="session")
def other_clip(videos):
    """The sign "walk", by another."""
    return videos["val"]["walk"][0]


@pytest.fixture(scope="session")
def model():
    return Recogniser(open_bundle("asl"))


@pytest.fixture(scope="session")
def engine():
    return Engine(Settings(device="cpu")).load()


@pytest.fixture(scope="session")
def server():
    with serve() as running:
        yield running
