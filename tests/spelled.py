"""Fingerspelling for tests: names stitched from the real shapes of a validation signer, whom the speller never saw."""

from dataclasses import replace

import numpy as np

from signserve.keypoints.skeleton import as_points
from signserve.keypoints.track import PARTS, Keypoints, no_points
from signserve.recognition.features.hands import palm_size
from signserve_training.data.readers.hand_shapes import read_hand_shapes
from tests import made_up

PALM = 0.09  # of the picture
BESIDE_THE_FACE = (0.3, 0.5)


def usual_shapes(data, signer="bison1"):
    """Each character's median shape, about its wrist, in palms."""
    shapes = read_hand_shapes(data / "letters")
    own = shapes.where(np.char.startswith(shapes.signers, signer))
    flat = own.points[..., :2] - own.points[:, :1, :2]
    flat /= palm_size(as_points(flat))[:, None, None]
    flat[flat[:, 5, 0] < flat[:, 17, 0]] *= (-1, 1) if signer == "ankara" else (1, 1)
    return {character: np.median(flat[own.characters == character], 0) for character in set(own.characters.tolist())}


def spelling(shapes, text, *, pace=2, fps=15, start_ms=0, body=True):
    """Frames of a right hand that spells `text`. A space lowers it for a second, and a doubled letter slides."""
    period, change = 1000 / pace, min(400 / pace, 250)
    times, hands = [], []
    for number, character in enumerate(text):
        begins = (times[-1] + change) if times else 0
        slide = (0.7 * (text[number - 1 : number] == character), 0)
        hand = np.full((21, 2), np.nan) if character == " " else (shapes[character] + slide) * PALM + BESIDE_THE_FACE
        times += [begins, begins + (1000 if character == " " else period - change)]
        hands += [hand, hand]
    frames = []
    for t_ms in np.arange(0, times[-1], 1000 / fps):
        key, share = divmod(np.interp(t_ms, times, np.arange(len(times))), 1)
        points = made_up.frame(0).points if body else no_points()
        points[PARTS["right_hand"], :2] = hands[int(key)] * (1 - share) + hands[int(key) + 1] * share
        frames.append(Keypoints(start_ms + float(t_ms), points, 600, 600))
    return frames


def one_after_another(*parts):
    """Lists of frames, retimed to follow each other at 15 fps."""
    return [replace(frame, t_ms=n * 1000 / 15) for n, frame in enumerate(frame for part in parts for frame in part)]
