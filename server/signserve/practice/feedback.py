"""What is off in an attempt at a sign, in a learner's words. The limits were chosen on `val`.

Signers differ a good deal, so an aspect is named only if it is far from the sign's usual, or if the model knows the
sign again once that aspect alone is put right. When in doubt, nothing is said.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from signserve.keypoints.landmarks import FINGERTIPS, WRIST
from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats
from signserve.practice import repairs
from signserve.practice.alignment import align, palms_and_shapes, right_handed, sampled
from signserve.practice.descriptions import level_of
from signserve.practice.references import Reference
from signserve.practice.traits import CORE, Traits, measure
from signserve.schemas import Aspect, Feedback

# How well each of some signs fits the expected one. Above 0 is a match.
Margins = Callable[[Sequence[Sign]], Floats]

_MOST = 0.7  # of a sign's signers, for their number of hands to be the rule
_NEVER, _ALWAYS = 0.1, 0.9  # of the time
# In shoulder widths.
_HEAD_FROM = -0.3  # a sign that reaches above this is made at the head, and the others in the space before the body
_BELOW_THE_HEAD = 0.1  # each of these is allowed beyond the sign's own spread
_IN_SPACE = 0.2
_FAR_BELOW_THE_HEAD = 0.25
_MAX_HEAD_SPREAD = 0.2  # more comes from two ways to make a sign, and not from a loose place
_LIFTS = (0.3, 0.6)
_ACROSS = 0.45
_STILL = 0.035
_MOVING = 0.06
_FINGERS = 0.4  # in palm lengths, between the fingertips' reach and the reference's
# Gains in the margin.
_HEAD_GAIN = 0.02
_SPACE_GAIN = 0.07
_LIFT_GAIN = 0.06
_REPAIR_GAIN = 0.15
_OVERRULING_GAIN = 0.33  # for an attempt that the model would have passed
_UNLIKE = -0.15  # a margin at which a borrowed second hand would make most of the sign
_REPAIR_LEAD = 0.1  # of one repair over the other


def feedback(
    sign: Sign, likely: Sequence[Reference | None], variants: Sequence[Reference], margins: Margins
) -> list[Feedback]:
    """`likely` has those of the sign's variants that the attempt may be, nearest first. One may have no reference."""
    sign = right_handed(sign)
    attempt = sampled(sign)
    if (reference := next(filter(None, likely), None)) is None:
        return _unreferenced(sign, attempt, margins)
    traits = measure(attempt)
    offset = _place_offset(traits, reference)
    example = reference.skeletons[align(attempt, reference.skeletons)[0]]
    repaired = [
        attempt,
        repairs.moved(attempt, np.array(-offset)),
        repairs.with_handshapes(attempt, example),
        repairs.with_paths(attempt, reference.skeletons),
        repairs.with_other_arm(attempt, example),
    ]
    own, placed, shaped, moved, paired = margins([replace(sign, skeletons=each) for each in repaired]).tolist()
    stillness = _stillness(traits, reference.usual)  # a still hand also misses the sign's top
    has_its_place = not all(_place_offset(traits, each) for each in likely if each)
    # Each is said only if the attempt is the sign once that is put right. Otherwise it may be a variant.
    found: list[tuple[Aspect, str | None, float]] = [
        ("hands", _hands(traits, [variant.usual.other_hand for variant in variants]), paired if own > _UNLIKE else own),
        ("place", None if stillness or has_its_place else _place(offset, placed - own, reference), placed),
        ("movement", stillness, moved),
    ]
    if not any(message for _, message, _ in found):
        if _explains(shaped, own, moved):
            found.append(("handshape", _handshape(attempt, example), shaped))
        elif _explains(moved, own, shaped):
            found.append(("movement", "The hands take another path than the sign's. Watch how they move.", moved))
    return [
        Feedback(aspect=aspect, message=message)
        for aspect, message, margin in found
        if message and max(margin, own) > 0 and (aspect not in reference.free or message == stillness)
    ]


def _unreferenced(sign: Sign, attempt: Floats, margins: Margins) -> list[Feedback]:
    """With nothing to compare it with, only a hand that is too low can be told."""
    lifted = (repairs.moved(attempt, np.array(-1j * lift)) for lift in (0, *_LIFTS))
    own, *higher = margins([replace(sign, skeletons=each) for each in lifted]).tolist()
    return [Feedback(aspect="place", message="Make it higher.")] if max(higher) > max(own + _LIFT_GAIN, 0) else []


def _explains(repaired: float, own: float, other_repair: float) -> bool:
    return repaired > max(0, own + (_REPAIR_GAIN if own < 0 else _OVERRULING_GAIN), other_repair + _REPAIR_LEAD)


def _hands(traits: Traits, two_handed_shares: Sequence[float]) -> str | None:
    if min(two_handed_shares) > _MOST and traits.other_hand < _NEVER:
        return "This sign uses both hands, and only one was seen."
    if max(two_handed_shares) < _NEVER and traits.other_hand > _ALWAYS:
        return "This sign uses one hand. Let the other rest."
    return None


def _place_offset(traits: Traits, reference: Reference) -> complex:
    """From the usual place, outward to the picture's left and downward, on each axis on which few signers stray so."""
    down = traits.top - reference.usual.top
    outward = traits.side - reference.usual.side
    allowed = _IN_SPACE + reference.spread
    if _has_left_the_head(down, reference):
        allowed = _BELOW_THE_HEAD + min(reference.spread, _MAX_HEAD_SPREAD)
    return complex(-outward if abs(outward) > _ACROSS else 0, down if abs(down) > allowed else 0)


def _has_left_the_head(down: float, reference: Reference) -> bool:
    return down > 0 and reference.usual.top < _HEAD_FROM


def _place(offset: complex, gain: float, reference: Reference) -> str | None:
    """The model was trained to forgive a wrong place, so far below the head it is not asked."""
    if _has_left_the_head(offset.imag, reference):
        is_off = gain > _HEAD_GAIN or offset.imag > _FAR_BELOW_THE_HEAD + min(reference.spread, _MAX_HEAD_SPREAD)
    else:
        is_off = gain > _SPACE_GAIN
    if not (offset and is_off):
        return None
    if not offset.imag:
        return f"Make it {'nearer the middle of your body' if offset.real < 0 else 'farther to the side'}."
    return f"Make it {'higher' if offset.imag > 0 else 'lower'}, about level with {level_of(reference.usual.top)}."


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
