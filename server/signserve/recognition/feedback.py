"""What is off in an attempt at a sign, in a learner's words. The limits were chosen on `val`.

Signers differ a good deal, so an aspect is named only if it is far from the sign's usual, or if the model knows the
sign again once that aspect alone is put right. When in doubt, nothing is said.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from signserve.keypoints import repairs
from signserve.keypoints.alignment import align, palms_and_shapes, right_handed, sampled
from signserve.keypoints.landmarks import FINGERTIPS, WRIST
from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.keypoints.traits import CORE, Traits, measure
from signserve.recognition.references import Reference
from signserve.schemas import Feedback

# How well each of some signs fits the expected one. Above 0 is a match.
Margins = Callable[[Sequence[Sign]], Floats]

_MOST = 0.7  # of a sign's signers, for their number of hands to be the rule
_NEVER, _ALWAYS = 0.1, 0.9  # of the time
# In shoulder widths.
_HEAD_FROM = -0.4  # a sign that reaches above this is made at the head, and the others in the space before the body
_BELOW_THE_HEAD = 0.1  # each of these is allowed beyond the sign's own spread
_IN_SPACE = 0.4
_ACROSS = 0.45
_STILL = 0.035
_MOVING = 0.08
_FINGERS = 0.4  # in palm lengths, between the fingertips' reach and the reference's
# Gains in the margin.
_HEAD_GAIN = 0.02
_SPACE_GAIN = 0.08
_REPAIR_GAIN = 0.15
_OVERRULING_GAIN = 0.33  # for an attempt that the model would have passed
_REPAIR_LEAD = 0.1  # of one repair over the other

_PLACES = ((-0.85, "the forehead"), (-0.55, "the face"), (_HEAD_FROM, "the chin"), (-0.1, "the shoulders"))


def feedback(sign: Sign, reference: Reference, margins: Margins) -> list[Feedback]:
    sign = right_handed(sign)
    attempt = sampled(sign)
    traits = measure(attempt)
    offset = _place_offset(traits, reference)
    example = reference.skeletons[align(attempt, reference.skeletons)[0]]
    repaired = [
        attempt,
        repairs.moved(attempt, np.array(-offset)),
        repairs.with_handshapes(attempt, example),
        repairs.with_paths(attempt, reference.skeletons),
    ]
    own, placed, shaped, moved = margins([replace(sign, skeletons=each) for each in repaired]).tolist()
    messages = {
        "hands": _hands(traits, reference.usual),
        "place": _place(offset, placed - own, reference.usual),
        "movement": _stillness(traits, reference.usual),
    }
    if not any(messages.values()):
        if _explains(shaped, own, moved):
            messages["handshape"] = _handshape(attempt, example)
        elif _explains(moved, own, shaped):
            messages["movement"] = "The hands take another path than the sign's. Watch how they move."
    return [Feedback.model_validate({"aspect": aspect, "message": text}) for aspect, text in messages.items() if text]


def _explains(repaired: float, own: float, other_repair: float) -> bool:
    return repaired > max(0, own + (_REPAIR_GAIN if own < 0 else _OVERRULING_GAIN), other_repair + _REPAIR_LEAD)


def _hands(traits: Traits, usual: Traits) -> str | None:
    if usual.other_hand > _MOST and traits.other_hand < _NEVER:
        return "This sign uses both hands, and only one was seen."
    if usual.other_hand == 0 and traits.other_hand > _ALWAYS:
        return "This sign uses one hand. Let the other rest."
    return None


def _place_offset(traits: Traits, reference: Reference) -> complex:
    """From the usual place, outward to the picture's left and downward, on each axis on which it is beyond doubt."""
    down = traits.top - reference.usual.top
    outward = traits.side - reference.usual.side
    allowed = _BELOW_THE_HEAD if _has_left_the_head(down, reference.usual) else _IN_SPACE
    return complex(-outward if abs(outward) > _ACROSS else 0, down if abs(down) > allowed + reference.spread else 0)


def _has_left_the_head(down: float, usual: Traits) -> bool:
    return down > 0 and usual.top < _HEAD_FROM


def _place(offset: complex, gain: float, usual: Traits) -> str | None:
    if not offset or gain < (_HEAD_GAIN if _has_left_the_head(offset.imag, usual) else _SPACE_GAIN):
        return None
    if not offset.imag:
        return f"Make it {'nearer the middle of your body' if offset.real < 0 else 'farther to the side'}."
    level = next((name for below, name in _PLACES if usual.top < below), "the chest")
    return f"Make it {'higher' if offset.imag > 0 else 'lower'}, about level with {level}."


def _stillness(traits: Traits, usual: Traits) -> str | None:
    is_frozen = traits.movement < _STILL and usual.movement > _MOVING
    return "This sign moves, and the hands were held still." if is_frozen else None


def _handshape(attempt: Floats, example: Floats) -> str:
    shapes = np.stack([palms_and_shapes(each)[2][CORE, 1] for each in (attempt, example)])
    reach = np.abs(shapes[..., FINGERTIPS[1:]] - shapes[..., [WRIST]])
    further = (reach[0] - reach[1])[np.isfinite(reach).all((0, 2))]
    extra = float(further.mean()) if len(further) else 0
    if abs(extra) > _FINGERS:
        return f"The handshape is off: the fingers should be {'more closed' if extra > 0 else 'straighter'}."
    return "The handshape is off. Check the fingers, and which way the palm faces."
