"""An attempt at a sign with one aspect taken from a good example. Both are right-handed (FRAMES, 52, 2).

If a model then knows the sign, that aspect is what was off.
"""

import numpy as np

from signserve.keypoints.skeleton import BODY, ELBOWS, KNUCKLES, LEFT_HAND, WRISTS, Points, as_skeletons, hands_of
from signserve.keypoints.track import Floats
from signserve.practice.alignment import middle_of, palms_and_shapes


def moved(attempt: Floats, offsets: Points) -> Floats:
    """Each hand that is up, and its wrist, by one of (frames, 2 hands) `offsets`."""
    steps = as_skeletons(np.where(np.isfinite(attempt[:, KNUCKLES, 0]), np.nan_to_num(offsets), 0))
    result = attempt.copy()
    result[:, : BODY.start] += steps.repeat(BODY.start // 2, 1)
    result[:, WRISTS] += steps
    return result


def with_handshapes(attempt: Floats, example: Floats) -> Floats:
    """The example's fingers, and the way its palms face. Its frames are aligned with the attempt's."""
    palms, sizes, _ = palms_and_shapes(attempt)
    hands = as_skeletons(palms[..., None] + sizes[..., None] * palms_and_shapes(example)[2])
    result = attempt.copy()
    result[:, : BODY.start] = np.where(np.isnan(hands), hands_of(attempt), hands).reshape(len(attempt), -1, 2)
    return result


def with_other_arm(attempt: Floats, example: Floats) -> Floats:
    """The example's second hand, or its lack of one."""
    arm = [*range(LEFT_HAND.stop), ELBOWS.start, WRISTS.start]
    result = attempt.copy()
    result[:, arm] = example[:, arm]
    return result


def with_paths(attempt: Floats, example: Floats) -> Floats:
    """The hands move as the example's do, about the attempt's own place."""
    offsets = palms_and_shapes(example)[0] - palms_and_shapes(attempt)[0]
    return moved(attempt, offsets - middle_of(offsets))
