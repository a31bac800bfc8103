import csv
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from signserve.keypoints.track import PARTS, Track
from signserve.media.frame import Frame
from signserve.runtime.network import CPU
from signserve.runtime.steps import run_steps
from signserve.tracking.inference import crop_networks
from signserve.tracking.networks import network_files
from signserve.tracking.tracker import Tracker
from signserve_training.data.readers.keypoint_table import KeypointTable
from tests.servers import serve
from tests.videos import empty_room, pictures_of


@pytest.fixture(scope="module")
def follow(engine):
    networks = crop_networks(network_files(engine.settings.cache_dir), CPU, engine.settings.cache_dir, bound=False)

    def follow(pictures, calls=None, rate_share=1, spelling=False):
        def counted(batched):
            return replace(batched, run=lambda requests: (calls.update([batched.name]), batched.run(requests))[1])

        extract = Tracker(networks if calls is None else {name: counted(b) for name, b in networks.items()}, spelling)
        frames = (Frame(n * 1000 / 15, p, p.shape[1], p.shape[0]) for n, p in enumerate(pictures))
        return Track.of(run_steps(extract.step(frame, rate_share)) for frame in frames)

    return follow


def with_hands(track):
    return np.isfinite(track.points[:, 33:, 0]).any(1)


def test_it_finds_holistics_hands_on_the_same_side(data, follow):
    found, errors = [], []
    table = KeypointTable(data / "wlasl/holistic.parquet")
    for name in list(table)[::14]:
        ours = follow(pictures_of(data / f"wlasl/videos/{name}.mp4")[::2]).points[..., :2]
        theirs = table.track(name, 25, 1).points[::2, :, :2][: len(ours)]
        for hand in (PARTS["left_hand"], PARTS["right_hand"]):
            raised = theirs[:, hand.start, 1] < 0.85
            error = np.linalg.norm(ours[: len(theirs)][raised, hand] - theirs[raised, hand], axis=-1).mean(-1)
            found += np.isfinite(error).tolist()
            errors += error[np.isfinite(error)].tolist()
    assert len(found) > 150 and np.mean(found) > 0.9
    assert np.median(errors) < 0.012


@pytest.mark.parametrize("name", ["33475", "41027", "40836"])
def test_a_second_hand_that_touches_the_first_is_found(data, follow, name):
    track = follow(pictures_of(data / f"wlasl/videos/{name}.mp4")[::2])
    raised = (track.points[:, [15, 16], 1] < 0.85).all(1)
    assert np.isfinite(track.points[raised, 33:, 0]).all(1).mean() > 0.5


def test_a_signer_who_leaves_and_another_who_comes_are_both_followed(clip, other_clip, follow):
    def padded(path, left):
        return [np.pad(p, ((0, 360 - len(p)), (left, 1000 - left - p.shape[1]), (0, 0))) for p in pictures_of(path, 15)]

    first, second = padded(clip, 0), padded(other_clip, 350)
    track = follow([*first, *[np.zeros_like(first[0])] * 12, *second])
    gone, back = len(first) + 6, len(first) + 12
    assert np.isnan(track.points[gone:back]).all()
    assert with_hands(track)[:gone].sum() > 8
    assert with_hands(track)[back:].sum() >= 0.8 * with_hands(follow(second)).sum() > 6


def test_a_hand_is_found_again_after_it_was_hidden(clip, follow):
    pictures = pictures_of(clip, 15)
    raised = np.flatnonzero(with_hands(follow(pictures)))
    middle = raised[len(raised) // 2]
    pictures[middle] = pictures[0]  # the hands are down, for one frame
    seen = with_hands(follow(pictures))
    assert not seen[middle] and seen[middle + 2 : middle + 4].all()


def test_someone_behind_is_not_taken_for_the_signer(clip, other_clip, follow):
    behind = pictures_of(other_clip, 1)[0][::2, ::2]
    pictures = [np.pad(picture, ((0, 0), (behind.shape[1], 0), (0, 0))) for picture in pictures_of(clip, 15)]
    for picture in pictures:
        picture[: len(behind), : behind.shape[1]] = behind
    assert (follow(pictures).points[:, 0, 0] > behind.shape[1] / pictures[0].shape[1]).all()


def test_an_unchanged_picture_costs_little(clip, follow):
    for picture, network in ((empty_room()[0], "person"), (pictures_of(clip, 1)[0], "pose")):
        calls = Counter()
        follow([picture] * 45, calls)
        assert calls[network] == 1


def test_movement_just_beside_someone_at_rest_is_looked_at(other_clip, follow):
    still = pictures_of(other_clip)[0]
    left, right = follow([still]).points[0, 11:13, :2] * still.shape[1::-1]
    width = left[0] - right[0]
    x, y, side = (round(each) for each in (left[0] + 0.36 * width, left[1] + 0.5 * width, 0.08 * width))
    pictures = [still.copy() for _ in range(12)]
    for n, picture in enumerate(pictures):
        picture[y : y + 3 * side, x : x + side] = 255 * (n // 2 % 2)
    follow(pictures, calls := Counter())
    assert calls["person"] > 1


def test_a_held_hand_is_seldom_looked_at_again(clip, follow):
    pictures, calls = pictures_of(clip, 15), Counter()
    raised = np.flatnonzero(with_hands(follow(pictures)))
    track = follow([pictures[raised[len(raised) // 2]]] * 45, calls)
    assert with_hands(track).all() and calls["hand"] <= 18 and calls["pose"] == 1


def test_a_sparing_tracker_asks_less_and_still_follows_the_hands(clip, follow):
    pictures, full, sparing = pictures_of(clip, 15), Counter(), Counter()
    assert with_hands(follow(pictures, sparing, 0.4)).sum() > 0.7 * with_hands(follow(pictures, full)).sum()
    assert sparing.total() < full.total()


@pytest.mark.parametrize("scale", [0.75, 2])
def test_both_hands_are_kept_through_a_change_of_resolution(clip, follow, scale):
    pictures = pictures_of(clip, 15)
    resized = [cv2.resize(picture, None, fx=scale, fy=scale) for picture in pictures]
    steady = follow(pictures).points[:, 33:, :2]
    for change in range(12, 26, 3):
        hands = follow([*pictures[:change], resized[change]]).points[-1, 33:, :2]
        assert np.abs(hands - steady[change]).mean() < 0.005


def test_the_face_moves_with_the_head_between_poses(clip, follow):
    pictures, calls = pictures_of(clip, 15), Counter()
    raised = np.flatnonzero(with_hands(follow(pictures)))
    held = pictures[raised[len(raised) // 2]]
    noses = follow([np.roll(held, 2 * n, 1) for n in range(6)], calls).points[:, 0, 0] * held.shape[1]
    assert calls["pose"] == 1 and noses - noses[0] == pytest.approx([0, 2, 4, 6, 8, 10], abs=1)


@pytest.mark.slow
def test_googles_runtime_is_the_second_extractor(clip, require):
    python = Path(__file__).parents[3] / ".venv-mediapipe/bin/python"
    require(python.exists(), "needs `make .venv-mediapipe`")
    with serve("--extractor", "mediapipe", python=python) as server:
        assert server.predict(clip).json()["gloss"] == "family"


def test_a_hand_with_no_body_is_found_by_its_palm_and_then_followed(data, follow):
    calls = Counter()
    track = follow(pictures_of(data / "lessons/videos/spelling-02.mp4", 15), calls)
    assert with_hands(track).all() and calls["palm"] == 1


def test_the_body_stays_while_a_quick_arm_hides_the_face(data, follow):
    track = follow(pictures_of(data / "lessons/videos/sentence-03.mp4", 15))
    assert with_hands(track).sum() > 40 and np.isfinite(track.points[with_hands(track), 11:13, :2]).all()


def test_spelling_adds_no_network_while_the_arms_are_seen_to_be_down(clip, follow):
    resting = [np.roll(pictures_of(clip, 1)[0], 3 * n, 1) for n in range(20)]
    assert not with_hands(follow(resting, usual := Counter())).any()
    follow(resting, spelling := Counter(), spelling=True)
    assert spelling == usual and usual["pose"] > 1


def test_for_spelling_flow_carries_a_hand_that_moves_but_not_fingers_that_bend(data, follow):
    picture = pictures_of(data / "lessons/videos/spelling-01.mp4", 1)[0]  # a B
    height, width = picture.shape[:2]
    points = follow([picture]).points[0, 33:, :2] * (width, height)
    (top, bottom), ys = np.nanpercentile(points[:, 1], [0, 100]), np.arange(height)
    fingers = np.clip((top + bottom) / 2 - ys, 0, None)
    shortened = picture[np.clip(ys - 0.22 * fingers, 0, None).astype(int)]

    def looks(last, spelling):
        follow([picture, picture, last], calls := Counter(), spelling=spelling)
        return calls["hand"]

    moved = np.roll(picture, 12, 1)  # a whole pixel of flow's small copy, which then looks as it did
    assert looks(moved, True) == looks(picture, True) == 2
    assert (looks(shortened, False), looks(shortened, True)) == (2, 3)


def test_a_hand_that_fills_the_picture_is_one_hand_and_no_tiny_person(data, follow):
    with (data / "lessons/clips.csv").open() as file:
        names = [row["clip"] for row in csv.DictReader(file) if row["glosses"] in ("24", "88", "PIANO")]
    for name in names:
        points = follow(pictures_of(data / f"lessons/videos/{name}.mp4", 15), spelling=True).points
        heights = np.fmax(*(np.ptp(points[:, PARTS[hand], 1], axis=1) for hand in ("left_hand", "right_hand")))
        assert (heights > 0.2).mean() > 0.9
    assert len(names) == 3


def test_flow_does_not_keep_a_doubtful_hands_shape(data, follow):
    """In this mirrored clip, the hand network twice takes a blurred fist for a flat hand."""
    points = follow([np.fliplr(picture).copy() for picture in pictures_of(data / "wlasl/videos/37881.mp4", 15)]).points
    presence = np.fmax(*(points[:, PARTS[hand].start, 3] for hand in ("left_hand", "right_hand")))
    assert (presence < 0.7).any() and not ((presence[1:] == presence[:-1]) & (presence[1:] < 0.7)).any()
