import io

import numpy as np
import pytest

from signserve.errors import SignserveError
from signserve.inputs.reader import TrackReader
from signserve.settings import Settings
from tests import made_up
from tests.servers import read_keypoint_file, run

TRACK = made_up.track(fps=15)
ARRAYS = {"t_ms": TRACK.t_ms, "points": TRACK.points, "size": [600, 600]}
EMPTY = {"t_ms": TRACK.t_ms[:0], "points": TRACK.points[:0], "size": [600, 600]}


def npz(arrays, save=np.savez):
    save(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "arrays",
    [
        dict(reversed(ARRAYS.items())),
        {"signer": [7], **ARRAYS},
        ARRAYS | {"points": np.asfortranarray(TRACK.points.astype(">f8"))},
    ],
)
def test_the_arrays_may_be_saved_in_any_way(arrays, save):
    np.testing.assert_array_equal(read_keypoint_file(npz(arrays, save)).points, TRACK.points)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"keypoints": TRACK.points}, "It has no `points`"),
        (ARRAYS | {"points": TRACK.points[..., :2]}, r"are \(24, 75, 2\)"),
        (ARRAYS | {"points": np.array([{}], object)}, "objects"),
        (ARRAYS | {"t_ms": np.zeros(300_000)}, "over 250,000 frames"),
    ],
)
def test_a_refusal_names_the_cause(arrays, cause):
    with pytest.raises(SignserveError, match=cause):
        read_keypoint_file(npz(arrays, np.savez_compressed))


def test_an_empty_one_is_a_422_and_a_folder_goes_on_past_it(server, tmp_path):
    answer = server.predict(npz(EMPTY))
    assert (answer.status_code, answer.json()["error"]["message"]) == (422, "The file has no frames.")
    (tmp_path / "a.npz").write_bytes(npz(EMPTY))
    (tmp_path / "b.npz").write_bytes(npz(ARRAYS))
    done = run("predict", tmp_path)
    assert "a.npz: The file has no frames." in done.stderr and "b.npz" in done.stdout


def test_one_of_over_half_an_hour_is_read():
    count = 31 * 60 * 15
    points = np.full((count, *TRACK.points.shape[1:]), np.nan, np.float32)
    points[-len(TRACK.points) :] = TRACK.points
    file = io.BytesIO(npz(ARRAYS | {"t_ms": np.arange(count) * 1000 / 15, "points": points}))
    np.testing.assert_array_equal(TrackReader(Settings()).read_recording(file).points, points)
