import numpy as np
import pytest

from signserve.errors import SignserveError
from signserve.keypoints.formats.pose_file import looks_like_pose
from signserve.keypoints.sign import find_sign
from signserve.keypoints.skeleton import EYES, SHOULDERS
from tests.servers import read_keypoint_file


@pytest.mark.parametrize("name", ["example", "mediapipe", "mediapipe_long", "openpose", "signer0_sample1000"])
def test_each_layout_gives_an_upright_signer(data, name):
    content = (data / f"formats/{name}.pose").read_bytes()
    assert looks_like_pose(content)
    skeleton = np.median(find_sign(read_keypoint_file(content)).skeletons, 0)
    np.testing.assert_allclose(skeleton[SHOULDERS], [[0.5, 0], [-0.5, 0]], atol=0.1)
    assert skeleton[EYES][0, 0] > skeleton[EYES][1, 0] and -1.1 < skeleton[EYES][0, 1] < -0.4


def test_pixels_become_fractions(data):
    track = read_keypoint_file((data / "formats/example.pose").read_bytes())
    assert (track.width, track.height, track.t_ms[3]) == (320, 240, 100)
    assert track.points[5, 11, :2].tolist() == pytest.approx([201.729 / 320, 135.644 / 240], abs=1e-4)


def test_another_layout_is_refused_by_name(data):
    content = (data / "formats/openpose.pose").read_bytes()
    with pytest.raises(SignserveError, match="claw_left_keypoints_2d"):
        read_keypoint_file(content.replace(b"hand_", b"claw_"))
    with pytest.raises(SignserveError, match="cut off"):
        read_keypoint_file(content[:5000])
