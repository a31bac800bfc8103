"""A tagger's model card, written from its manifest."""

from signserve.bundles.manifest import VltManifest
from signserve_training.evaluation.activity import share_table
from signserve_training.export.card import card, markdown_table

_METHOD = """Each recording is tagged from its first raised hand, with no look ahead. So the first moments of a sign are
often taken for a gesture. A caption rests on all of a sign's frames, and on the sign model too."""
_LIMITS = """## Limits

- It has seen a few minutes of a few people's talk. Other gestures, and work with the hands, may pass for signing.
- A sign that is also a common gesture, such as open palms, may be taken for one.
- It learnt spelling from synthetic words and from stitched letters, and none of its scores is of real spelling.
- Accuracy by skin tone, age, dialect or motor ability has not been measured, nor on other sign languages."""


def tagger_card(manifest: VltManifest) -> str:
    summary = (
        "A small Local Transformer that tags each moment as rest, gesture, signing or spelling. It names no sign.\n"
        f"It learnt signing from the language with the code `{manifest.language}`."
    )
    tables = (f"## {split}\n\n{markdown_table(share_table(rows))}" for split, rows in manifest.scores.items())
    return card(manifest.name, summary, manifest.licence, *tables, _METHOD, _LIMITS)
