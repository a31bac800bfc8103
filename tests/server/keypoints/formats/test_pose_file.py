import io

import numpy as np
import pytest
from pose_format import Pose, PoseHeader
from pose_format.numpy import NumPyPoseBody
from pose_format.pose_header import PoseHeaderDimensions
from pose_format.utils.cocowholebody133_header import cocowholebody_components
from pose_format.utils.openpose_135 import OpenPose_Components

from signserve.errors import SignserveError
from signserve.keypoints.formats.pose_file import looks_like_pose, write_pose
from signserve.keypoints.sign import find_sign
from signserve.keypoints.skeleton import EYES, SHOULDERS
from signserve.keypoints.track import PARTS
from tests import made_up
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


TRACK = made_up.track()
XY = TRACK.points[..., :2]
RIGHT = PARTS["right_hand"]


def saved(pose):
    pose.write(file := io.BytesIO())
    return file.getvalue()


def test_fractions_are_not_divided_again_and_a_normalised_pose_is_refused_as_such():
    pose = Pose.read(write_pose(TRACK))
    pose.body.data /= 600
    np.testing.assert_allclose(read_keypoint_file(saved(pose)).points[..., :2], XY, atol=1e-5)
    with pytest.raises(SignserveError, match="was normalised"):
        read_keypoint_file(saved(pose.normalize()))


@pytest.mark.parametrize(
    ("components", "hand"),
    [(cocowholebody_components(), list(range(112, 133))), (OpenPose_Components, [10, *range(45, 65)])],
    ids=["COCO-WholeBody", "BODY_135"],
)
def test_whole_body_layouts(components, hand):
    data = np.full((len(XY), 1, sum(len(each.points) for each in components), 2), np.nan)
    data[:, 0, [1, 2, 5, 6, 7, 8, 9, 10]] = XY[:, [2, 5, 11, 12, 13, 14, 15, 16]]
    data[:, 0, hand[1:]], data[:, 0, hand[0]] = XY[:, RIGHT][:, 1:], XY[:, 16]
    body = NumPyPoseBody(30, np.nan_to_num(600 * data), np.isfinite(data[..., 0]).astype(float))
    track = read_keypoint_file(saved(Pose(PoseHeader(0.2, PoseHeaderDimensions(600, 600, 0), components), body)))
    np.testing.assert_allclose(
        find_sign(track).skeletons[:, SHOULDERS], find_sign(TRACK).skeletons[:, SHOULDERS], atol=1e-4
    )
    np.testing.assert_allclose(track.points[10:38, RIGHT, :2], XY[10:38, RIGHT], atol=1e-5)
