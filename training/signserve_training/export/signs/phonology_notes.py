"""What a table of phonology adds to a reference: a description, and the aspects that must not be corrected.

The table joins signs by their words alone, so an entry may be another variant. It describes a reference only if the two
agree in the number of hands, the place and the fingers.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from signserve.keypoints.landmarks import FINGERTIPS, PALM, WRIST
from signserve.keypoints.skeleton import KNUCKLES, RIGHT_HAND, as_points
from signserve.keypoints.track import Floats
from signserve.practice.figure import steadied
from signserve.practice.references import Reference
from signserve.practice.traits import CORE, measure
from signserve.schemas import Aspect
from signserve_training.data.readers.phonology import Entry, Phonology
from signserve_training.export.signs.phonology_words import HANDSHAPES, sentence

_ON_THE_BODY = {"Head", "Body"}
# The range of a sign's top, in shoulder widths below the shoulders, by its place or else its area.
_TOPS = {
    **dict.fromkeys(["Forehead", "HeadTop", "Eye"], (-2, -0.65)),
    **dict.fromkeys(["Mouth", "Chin", "UnderChin", "UpperLip"], (-1, -0.3)),
    "Head": (-2, -0.35),
    "Body": (-0.55, 2),
}
_ANYWHERE = (-0.8, 2)
_FACE, _CHIN, _TIGHT_SPREAD = -0.65, -0.4, 0.15
# Of a fingertip's distance from the wrist, over its knuckle's.
_APART = 0.15
_ALIKE = 0.5
_CLOSED, _OPEN = 1.3, 1.45


def with_notes(reference: Reference, words: Sequence[str], phonology: Phonology) -> Reference:
    """`words` are those of its sign, commonest first."""
    by_word = [phonology.entries[word] for word in words if word in phonology.entries]
    if not by_word:
        return reference
    skeletons = steadied(reference)
    fitting = [entry for entries in by_word for entry in entries if fits(entry, skeletons)]
    sentences = set(map(sentence, fitting))
    description = sentences.pop() if len(sentences) == 1 else ""
    return replace(reference, description=description, free=_free(reference, [*by_word[0], *fitting]))


def fits(entry: Entry, skeletons: Floats) -> bool:
    """A compound's entry is of its first part alone, and so never does."""
    if entry["NumberOfMorphemes"] not in ("", "1") or entry["Handshape"] not in HANDSHAPES:
        return False
    is_paired = np.isfinite(skeletons[CORE, KNUCKLES[0], 0]).mean() > 0.5
    least, most = _TOPS.get(entry["MinorLocation"]) or _TOPS.get(entry["MajorLocation"], _ANYWHERE)
    return (
        is_paired == _has_two_hands(entry) and least < measure(skeletons).top < most and _fingers_fit(entry, skeletons)
    )


def _has_two_hands(entry: Entry) -> bool:
    return entry["SignType"] != "OneHanded"


def _fingers_fit(entry: Entry, skeletons: Floats) -> bool:
    """A shape that changes is looked for at the sign's start."""
    hands = as_points(skeletons[slice(1, CORE.start + 3) if entry["FlexionChange"] == "1" else CORE, RIGHT_HAND])
    if not len(hands := hands[np.isfinite(hands).all(1)]):
        return False
    hands = hands - hands[:, [WRIST]]
    reach = np.median(np.abs(hands[:, FINGERTIPS[1:]]) / np.abs(hands[:, PALM[1:]]), 0)
    raised = HANDSHAPES[entry["Handshape"]].raised
    if raised and raised != "imrp":
        is_raised = np.array([finger in raised for finger in "imrp"])
        return bool(reach[is_raised].min() > reach[~is_raised].max() + _APART)
    least, most = {"": (0, _CLOSED), None: (1, np.inf), "imrp": (_OPEN, np.inf)}[raised]
    return bool(np.ptp(reach) < _ALIKE and least < reach.mean() < most)


def _free(reference: Reference, entries: Sequence[Entry]) -> frozenset[Aspect]:
    """The place of a sign that is not made on the body, and the other aspects in which the word's variants differ."""

    def varies(feature: str) -> bool:
        return len({entry[feature] for entry in entries}) > 1

    is_before_the_face = reference.usual.top < _FACE and reference.spread < _TIGHT_SPREAD  # as *dark* is
    areas = {entry["MajorLocation"] for entry in entries}
    is_anchored = is_before_the_face or areas <= _ON_THE_BODY or ("Head" in areas and reference.usual.top < _CHIN)
    free: dict[Aspect, bool] = {
        "hands": any(_has_two_hands(entry) != (reference.usual.other_hand > 0.5) for entry in entries),
        "place": not is_anchored,
        "handshape": varies("Handshape"),
        "movement": varies("Movement"),
    }
    return frozenset(aspect for aspect, is_free in free.items() if is_free)
