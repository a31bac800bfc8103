"""How ASL makes each letter and each number to 99, in plain words."""

LANGUAGE = "ase"
THUMB_UNDER = {"T": 1, "N": 2, "M": 3}  # so many fingers

_LETTERS = {
    "A": "A fist, palm out, with the thumb upright against the side of the index finger.",
    "B": "Four straight fingers together, palm out, with the thumb folded across the palm.",
    "C": "The fingers and the thumb curve into a C, as if holding a cup.",
    "D": "The index finger points up, and the other fingertips touch the thumb in a ring.",
    "E": "The fingertips curl down to rest on the thumb, which lies across the palm.",
    "F": "The index finger and the thumb make a ring, and the other three fingers stand up, spread.",
    "G": "The index finger and the thumb point sideways, a little apart, with the palm toward you.",
    "H": "The index and middle fingers point sideways together, with the palm toward you.",
    "I": "A fist, palm out, with the little finger up.",
    "J": "The little finger stands up as for I, and draws a J: down, and then round toward you.",
    "K": "The index finger is up and the middle finger leans forward, with the thumb between them.",
    "L": "The index finger points up and the thumb sideways, in an L, palm out.",
    "M": "A fist, palm out, with the thumb under three fingers.",
    "N": "A fist, palm out, with the thumb under two fingers.",
    "O": "All the fingertips curve to touch the thumb, in an O.",
    "P": "A K that is tipped forward, so that the middle finger points down.",
    "Q": "The index finger and the thumb point down, a little apart.",
    "R": "The index and middle fingers stand up, crossed, palm out.",
    "S": "A fist, palm out, with the thumb across the front of the fingers.",
    "T": "A fist, palm out, with the thumb under the index finger alone.",
    "U": "The index and middle fingers stand up together, palm out.",
    "V": "The index and middle fingers stand up apart, palm out.",
    "W": "Three fingers stand up apart, palm out, and the thumb holds the little finger down.",
    "X": "A fist with the index finger raised and hooked.",
    "Y": "The thumb and the little finger stick out of a fist, palm out.",
    "Z": "The index finger draws a Z in the air, as you would write it.",
}
_DIGITS = {
    "0": "all the fingertips touching the thumb, in an O",
    "1": "the index finger up",
    "2": "the index and middle fingers up and apart",
    "3": "the thumb, index and middle fingers out",
    "4": "four fingers up and apart, with the thumb folded in",
    "5": "all five fingers spread",
    "6": "the thumb touching the little finger, and the other fingers up",
    "7": "the thumb touching the ring finger, and the other fingers up",
    "8": "the thumb touching the middle finger, and the other fingers up",
    "9": "the thumb touching the index finger, and the other fingers up",
}
_NUMBER_SIGNS = {
    "10": "A fist with the thumb up shakes at the wrist.",
    "11": "With the palm toward you, the index finger flicks up twice.",
    "12": "With the palm toward you, the index and middle fingers flick up twice.",
    "13": "With the palm toward you and the thumb out, the index and middle fingers beckon twice.",
    "14": "With the palm toward you and the thumb in, four fingers beckon twice.",
    "15": "With the palm toward you and the thumb out, four fingers beckon twice.",
    "20": "The index finger and the thumb pinch together twice.",
    "21": "An L, whose thumb wags.",
    "23": "A 3, whose middle finger wags.",
    "25": "A 5, whose middle finger wags.",
}


def character_description(text: str) -> str:
    """Of a letter, or of a number from 0 to 99."""
    if known := _LETTERS.get(text) or _NUMBER_SIGNS.get(text):
        return known
    last = f"{text[-1]}: {_DIGITS[text[-1]]}"
    if len(text) == 1:
        return f"One hand, with {_DIGITS[text]}."
    if text[0] == "1":
        return f"The hand twists outward in the shape of {last}."
    if text[0] == text[1]:
        return f"The hand bounces to the side in the shape of {last}."
    return f"First {'an L' if text[0] == '2' else text[0]}, and then a little to the side, {last}."
