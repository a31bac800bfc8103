"""A speller's model card, written from its manifest."""

from typing import Any

from signserve.bundles.manifest import VltManifest
from signserve_training.evaluation.spelling import OTHER
from signserve_training.export.card import card, markdown_table

_METHOD = """## Scores

A still hand is held before the served model for 0.6 s, and is right if exactly its character is read.
J and Z move, and are not among them. Synthesised words have a split's real shapes and made-up movement,
so they flatter the model. None of these signers or names is in its training data.
Each figure is of the likeliest reading, with no word declined."""
_LIMITS = """## Limits

- **Native-speed spelling is unmeasured.** Fluent signers spell five or more letters a second, and run them
  together into shapes that no single letter has. It has seen no such recording, in training or in testing.
- It reads a one-handed alphabet. It knows no sign for a hundred or a thousand.
- It has no dictionary, only a slight liking for the pairs of letters in names. Check a name before you act on it.
- Keypoints show a hidden thumb poorly, so letters that differ by the thumb alone are confused most.
- It knows only the hands of its data. Accuracy by skin tone, age or motor ability has not been measured.
- It does not translate, and is no substitute for an interpreter. Do not rely on it where a wrong name or number
  could do harm."""


def score_rows(scores: dict[str, Any]) -> list[tuple[str, str]]:
    """What was measured on one split, and the figure."""
    rows = [
        (
            f"Still {name}: {found['hands']:,} hands of {found['signers']} signer{'s' * (found['signers'] > 1)}",
            f"{found['right']:.1%} right; the worst signer {found['worst_signer']:.1%}",
        )
        for name in ("letters", "digits")
        if (found := scores.get(name))
    ]
    for kind, rates in scores.get("synthesised_cer", {}).items():
        for pace, rate in rates.items():
            rows.append((f"Synthesised {kind} at {pace} letters a second", f"character error rate {rate:.1%}"))
    if found := scores.get("recordings"):
        figure = "{right:.1%} read as just that letter; {among_those_read:.1%} have it among those read".format(**found)
        rows.append((f"Recordings of one letter: {found['clips']} of {found['letters']} letters", figure))
    return rows


def _confusion_matrix(confusions: dict[str, dict[str, int]]) -> str:
    columns = [*sorted({*confusions, *(got for row in confusions.values() for got in row)} - {OTHER}), OTHER]
    rows = [" " + "".join(f"{got:>4}" for got in columns)]
    for character, row in confusions.items():
        shares = (round(100 * row.get(got, 0) / sum(row.values())) or "." for got in columns)
        rows.append(character + "".join(f"{share:>4}" for share in shares))
    return "\n".join(["```", *rows, "```"])


def speller_card(manifest: VltManifest) -> str:
    data = manifest.recipe["data"]
    sources = " and ".join(f"`{name}`" for name in dict.fromkeys([data["shapes"], *data["takes"]]))
    rows = [[split, *row] for split, scores in manifest.scores.items() for row in score_rows(scores)]
    summary = (
        "A Local Transformer with CTC that reads fingerspelling from one hand's keypoints.\n"
        f"Its characters are {''.join(each for each in manifest.glosses if len(each) == 1)}.\n"
        f"{'It also reads the numbers 10 to 99 as ASL signs them. ' * ('10' in manifest.glosses)}"
        f"Its language code is `{manifest.language}`. It was trained from scratch on words synthesised from the\n"
        f"`train` split of {sources}."
    )
    parts = [_METHOD, markdown_table([["Signers", "On", "Figure"], *rows])]
    for name in ("letters", "digits"):
        if found := manifest.scores.get("test", {}).get(name):
            key = f"Per cent of each row's hands that were read as each column. `{OTHER}` is nothing, or several."
            parts += [f"## Confusions of the test signers' still {name}", key, _confusion_matrix(found["confusions"])]
    return card(manifest.name, summary, manifest.licence, *parts, _LIMITS)
