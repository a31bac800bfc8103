"""A bundle's model card, written from its manifest."""

from collections.abc import Sequence

from signserve.bundles.manifest import Manifest
from signserve_training.evaluation.signs import STREAMS, score_table
from signserve_training.export.card import LIMITS, card, markdown_table
from signserve_training.export.signs.calibration import MIN_CLIPS_TO_CALIBRATE

_TITLES = {"test": "Test clips", "val": "Validation clips"}


def _title(manifest: Manifest, scored: str) -> str:
    if scored == STREAMS:
        return "Live captions, on test recordings"
    split, _, dataset = scored.partition(" ")
    dataset = dataset or next((each["path"] for each in manifest.recipe["data"]["mix"]), "")
    clips = sum(row["clips"] for name, row in manifest.data.items() if name.startswith("val"))
    fitted = split == "val" and clips >= MIN_CLIPS_TO_CALIBRATE
    return _TITLES[split] + (", on which thresholds were fitted" if fitted else "") + (dataset and f": {dataset}")


def _of_other_signs(manifest: Manifest, share: float) -> str:
    if share:
        return (
            f"It is set to decline {share:.0%} of made-up ones, which join one training sign's movement to another's "
            "hand shapes. To measure it on real ones, run `signserve evaluate` on both them and its own signs."
        )
    if manifest.classes.count(None) > manifest.non_sign_classes:
        return "It declines one that is nearer to a sign of the model that it started from than to any of its own."
    return "It cannot reliably decline them, and may name one of its own with a high confidence."


def model_card(manifest: Manifest, made_up_declined: float = 0, notes: Sequence[str] = ()) -> str:
    """It leads with streams and with the other data sets of a mix, which are nearer to real use than the first."""
    start = manifest.recipe["training"]["start_from"]
    origin = f"fine-tuned from the model `{start}`" if start else "trained from scratch"
    summary = (
        f"A Siformer of {len(manifest.layers)} layers, {origin}.\n"
        f"It recognises {len(manifest.words()):,} single signs, which have {len(manifest.glosses):,} words\n"
        f"(language code `{manifest.language}`), from the keypoints of the hands, arms and head."
    )
    parts = [f"**Signs that it was not trained on.** {_of_other_signs(manifest, made_up_declined)}"]
    parts += ["## Thresholds", *notes] if notes else []
    for name in sorted(manifest.scores, key=lambda name: (name != STREAMS, name.startswith("val"), name in _TITLES)):
        parts += [f"## {_title(manifest, name)}", markdown_table(score_table(manifest.scores[name]))]
    parts += ["Scores are from the data's keypoints, with early exits on. Top-1 counts any word of the right sign."]
    data = ([name, f"{row['clips']:,}", str(row["signers"])] for name, row in manifest.data.items())
    parts += ["## Data", markdown_table([["Split", "Clips", "Known signers"], *data])]
    return card(manifest.name, summary, manifest.licence, *parts, LIMITS)
