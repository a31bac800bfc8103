"""Phrases for tests, made of the model's own demonstrations."""

from functools import cache

import numpy as np

from signserve.keypoints.formats.json_frame import frame_parts
from signserve.keypoints.sign import find_sign
from signserve.keypoints.track import Track
from signserve.library import Library
from signserve.practice.animation import as_track, rest
from signserve_training.data.stitching import stitch
from tests.servers import keypoint_file, read_keypoint_file
from tests.spelled import one_after_another


@cache
def _sign(engine, gloss):
    return find_sign(read_keypoint_file(Library(engine).demonstration(gloss)))


def signed(engine, *glosses):
    """Frames of the signs with no pause between them, from rest to rest."""
    stitched = stitch([_sign(engine, gloss) for gloss in glosses], 15, np.random.default_rng(0), pauses=0)
    return list(as_track(stitched.skeletons, 15).frames())


def resting(engine, seconds):
    return list(as_track(rest(_sign(engine, "book").skeletons[0], round(15 * seconds)), 15).frames())


def as_file(*parts):
    return keypoint_file(Track.of(one_after_another(*parts)))


def as_frames(*parts):
    """As the library and the client take them."""
    frames = one_after_another(*parts)
    return [(each.t_ms, {"width": each.width, "height": each.height, **frame_parts(each.points)}) for each in frames]
