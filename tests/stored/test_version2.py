"""What users stored with release ca17d9d must open in this one. Never regenerate the files in `version2/`.

The expected confidences are those that the release gave.
"""

from pathlib import Path

import pytest

import signserve
from signserve.keypoints.track import Track
from tests import made_up
from tests.servers import keypoint_file

STORED = Path(__file__).parent / "version2"
CURLS_OF_BSC = (0.0, 1.2, 0.45)


def spelled_bsc():
    curls = [curl for curl in CURLS_OF_BSC for _ in range(12)]
    return keypoint_file(Track.of(made_up.frame(n * 1000 / 15, (-0.5, -0.2), curl) for n, curl in enumerate(curls)))


@pytest.fixture(scope="module")
def stored():
    with signserve.load(STORED / "bundle", speller=STORED / "speller-bundle") as library:
        yield library


def test_a_bundle_gives_the_answer_that_it_gave(stored):
    best = stored.predict(keypoint_file(made_up.track("circle")), early_exit="off").predictions[0]
    assert (best.gloss, best.confidence) == ("circle", pytest.approx(0.6983, abs=2e-4))


@pytest.mark.parametrize(("early_exit", "confidence"), [("off", 0.9538), ("auto", 0.959)])
def test_a_speller_bundle_gives_the_answer_that_it_gave(stored, early_exit, confidence):
    best = stored.predict(spelled_bsc(), spelling="only", early_exit=early_exit).predictions[0]
    assert (best.gloss, best.confidence) == ("BSC", pytest.approx(confidence, abs=2e-4))
