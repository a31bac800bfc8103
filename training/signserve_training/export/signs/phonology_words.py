"""ASL-LEX's codes for how a sign is made, in a learner's words."""

from typing import NamedTuple

from signserve_training.data.readers.phonology import Entry


class Handshape(NamedTuple):
    """`raised` names the fingers that stand out: index, middle, ring and pinky. It is None if all are half closed."""

    words: str
    raised: str | None


HANDSHAPES = {
    "1": Handshape("with the index finger out", "i"),
    "flat_1": Handshape("with the index finger bent forward", "i"),
    "l": Handshape("in an L", "i"),
    "g": Handshape("with the index finger and thumb held out", "i"),
    "d": Handshape("in a D", "i"),
    "h": Handshape("with two fingers out together", "im"),
    "open_h": Handshape("with the thumb and two fingers out", "im"),
    "flat_h": Handshape("with two fingers bent forward", "im"),
    "v": Handshape("in a V", "im"),
    "r": Handshape("with two fingers crossed", "im"),
    "p": Handshape("in a K", "im"),
    "3": Handshape("with the thumb and two fingers spread", "im"),
    "w": Handshape("in a W", "imr"),
    "f": Handshape("with the index finger and thumb in a ring", "mrp"),
    "8": Handshape("with the middle finger on the thumb", "irp"),
    "open_8": Handshape("spread, with the middle finger bent forward", "irp"),
    "i": Handshape("with the little finger out", "p"),
    "y": Handshape("with the thumb and little finger out", "p"),
    "horns": Handshape("with the index and little fingers out", "ip"),
    "ily": Handshape("with the thumb, index and little fingers out", "ip"),
    "5": Handshape("with the fingers spread", "imrp"),
    "4": Handshape("with four fingers spread", "imrp"),
    "open_b": Handshape("flat", "imrp"),
    "closed_b": Handshape("flat, with the thumb in", "imrp"),
    "flat_b": Handshape("with straight fingers, bent at the knuckles", None),
    "flatspread_5": Handshape("with the fingers spread and bent forward", None),
    "curved_5": Handshape("with the fingers spread and curved", None),
    "c": Handshape("in a C", None),
    "o": Handshape("in an O", None),
    "flat_o": Handshape("with the fingertips pressed to the thumb", None),
    "s": Handshape("in a fist", ""),
    "a": Handshape("in a fist, with the thumb outside the fingers", ""),
    "t": Handshape("in a T", ""),
}
_PLACES = {
    "Forehead": "the forehead",
    "HeadTop": "the top of the head",
    "Eye": "the eye",
    "CheekNose": "the cheek or nose",
    "UpperLip": "the upper lip",
    "Mouth": "the mouth",
    "Chin": "the chin",
    "UnderChin": "the underside of the chin",
    "Neck": "the neck",
    "Shoulder": "the shoulder",
    "Clavicle": "the collarbone",
    "TorsoTop": "the chest",
    "TorsoMid": "the stomach",
    "Waist": "the waist",
    "Hips": "the hip",
    "Palm": "the other hand's palm",
    "PalmBack": "the back of the other hand",
    "Heel": "the heel of the other hand",
    "FingerTip": "the other hand's fingertips",
    **dict.fromkeys(["FingerRadial", "FingerUlnar", "FingerFront", "FingerBack"], "the other hand's fingers"),
}
_AREAS = {"Head": "the head", "Body": "the body", "Hand": "the other hand", "Arm": "the other arm"}
_PATHS = {
    "Straight": "in a straight line",
    "Curved": "in an arc",
    "Circular": "in a circle",
    "Z-shaped": "in a zigzag",
    "X-shaped": "in a cross",
    "BackAndForth": "back and forth",
}


def sentence(entry: Entry) -> str:
    """Its handshape must be among `HANDSHAPES`."""
    hands = {"OneHanded": "One hand", "SymmetricalOrAlternating": "Both hands"}.get(entry["SignType"], "The main hand")
    shape = HANDSHAPES[entry["Handshape"]].words
    is_changing = entry["FlexionChange"] == "1"
    parts = [hands, f"at first {shape}" if is_changing else shape, _place(entry, hands)]
    actions = [f"moving {_PATHS[entry['Movement']]}"] if entry["Movement"] in _PATHS else []
    actions += ["twisting"] if entry["UlnarRotation"] == "1" else []
    actions += ["changing shape"] if is_changing else []
    if entry["RepeatedMovement"] == "1":
        return f"{', '.join(parts)}, {' and '.join(actions) or 'moving a little'}, more than once."
    return f"{', '.join([*parts, ' and '.join(actions)] if actions else parts)}."


def _place(entry: Entry, hands: str) -> str:
    if (area := _AREAS.get(entry["MajorLocation"])) is None:
        return "in front of you" + (" with the other hand" if hands == "The main hand" else "")
    minor = entry["MinorLocation"]
    is_leaving = entry["SecondMinorLocation"].endswith("Away") and not minor.endswith("Away")
    return f"{'starting at' if is_leaving else 'at' if minor in _PLACES else 'near'} {_PLACES.get(minor, area)}"
