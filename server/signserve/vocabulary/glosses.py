"""What text may be a gloss."""

import unicodedata
from typing import Any

from signserve.errors import SignserveError

MAX_GLOSS_LENGTH = 100


def tidy_gloss(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def clean_gloss(text: Any) -> str:
    """Any text is a gloss, in any script. Only its spacing and its Unicode form are tidied."""
    gloss = tidy_gloss(text) if isinstance(text, str) else ""
    if not 0 < len(gloss) <= MAX_GLOSS_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in gloss):
        raise SignserveError(
            "bad_gloss", f"A gloss is text of 1 to {MAX_GLOSS_LENGTH} characters, none a control code."
        )
    return gloss
