"""A made-up signer, for tests that need keypoints but no real sign."""

import numpy as np

from signserve.keypoints.track import PARTS, Keypoints, Track, no_points

SHOULDER_Y, SHOULDER_WIDTH = 0.5, 0.25  # in a square picture
LAP = (-0.5, 1.8)
BODY = {2: (0.1, -0.7), 5: (-0.1, -0.7), 9: (0.08, -0.45), 10: (-0.08, -0.45), 11: (0.5, 0), 12: (-0.5, 0)}
BODY |= {13: (0.65, 0.8), 14: (-0.65, 0.8), 15: (0.5, 1.8), 16: LAP}


def hand(curl=0.0):
    """A right hand about its middle knuckle, in shoulder widths."""
    points = [(0.0, 0.22)]
    for lean in (0.9, 0.25, 0.0, -0.22, -0.45):
        x, y = 0.22 * np.sin(lean), 0.22 - 0.22 * np.cos(lean)
        for joint in range(4):
            points.append((x, y))
            x, y = x + 0.06 * np.sin(lean + curl * (joint + 1)), y - 0.06 * np.cos(lean + curl * (joint + 1))
    return np.array(points)


def frame(t_ms, place=None, curl=0.0):
    """The right hand is at `place`, in shoulder widths from between the shoulders, or else out of sight."""
    points = no_points()
    for number, xy in BODY.items():
        points[number, :2] = xy
    if place is not None:
        points[PARTS["right_hand"], :2] = hand(curl) + place
        points[16, :2] = points[PARTS["right_hand"].start, :2]
    points[:, :2] = points[:, :2] * SHOULDER_WIDTH + (0.5, SHOULDER_Y)
    return Keypoints(float(t_ms), points, 600, 600)


def place_in(kind, share):
    swing = 0.25 * np.sin(4 * np.pi * share)
    return {
        "wave": (-0.6 + swing, -0.5),
        "tap": (0.0, 0.3 + swing),
        "circle": (-0.2 + 0.25 * np.cos(4 * np.pi * share), -0.2 + swing),
    }[kind]


def signing(*parts, fps=30, start_ms=0.0):
    """Frames for parts such as ("wave", 1000), ("hold", 800) and ("rest", 500), each with its milliseconds."""
    frames, place, curl, begun = [], None, 0.0, 0.0
    for kind, length in parts:
        while (t_ms := len(frames) * 1000 / fps) < begun + length:
            if kind != "hold":
                place = None if kind == "rest" else place_in(kind, (t_ms - begun) / length)
                curl = {"tap": 0.9, "circle": 0.4}.get(kind, 0.0)
            frames.append(frame(start_ms + t_ms, place, curl))
        begun += length
    return frames


def track(kind="wave", length=1000, fps=30):
    return Track.of(signing(("rest", 300), (kind, length), ("rest", 300), fps=fps))
