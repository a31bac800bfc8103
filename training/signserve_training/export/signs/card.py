"""A bundle's model card, written from its manifest."""

from signserve.bundles.manifest import Manifest
from signserve_training.evaluation.signs import STREAMS, score_table
from signserve_training.export.card import LIMITS, markdown_table
from signserve_training.export.signs.calibration import MIN_CLIPS_TO_CALIBRATE

_TITLES = {"test": "Test clips", "val": "Validation clips"}


def _title(manifest: Manifest, split: str) -> str:
    clips = sum(row["clips"] for name, row in manifest.data.items() if name.startswith("val"))
    fitted = split == "val" and clips >= MIN_CLIPS_TO_CALIBRATE
    return _TITLES[split] + (", on which thresholds were fitted" if fitted else "")


def _of_other_signs(manifest: Manifest) -> str:
    if share := manifest.recipe["readout"].get("decline_others"):
        return (
            f"It is set to decline {share:.0%} of made-up ones, which join one training sign's movement to another's "
            "hand shapes. To measure it on real ones, run `signserve evaluate` on both them and its own signs."
        )
    if manifest.classes.count(None) > manifest.non_sign_classes:
        return "It declines one that is nearer to a sign of the model that it started from than to any of its own."
    return "It cannot reliably decline them, and may name one of its own with a high confidence."


def model_card(manifest: Manifest) -> str:
    """It leads with streams and with the other data sets of a mix, which are nearer to real use than the first."""
    start = manifest.recipe["training"]["start_from"]
    origin = f"fine-tuned from the model `{start}`" if start else "trained from scratch"
    mix = manifest.recipe["data"]["mix"]
    first = f": {mix[0]['path']}" if mix else ""
    lines = [
        f"# {manifest.name}",
        "",
        f"A Siformer of {len(manifest.layers)} layers, {origin}.",
        f"It recognises {len(manifest.words()):,} single signs, which have {len(manifest.glosses):,} words",
        f"(language code `{manifest.language}`), from the keypoints of the hands, arms and head.",
        "",
        f"**Licence.** {manifest.licence}",
        "",
        f"**Signs that it was not trained on.** {_of_other_signs(manifest)}",
    ]
    for name in sorted(manifest.scores, key=lambda name: (name != STREAMS, name.startswith("val"), name in _TITLES)):
        split, _, dataset = name.partition(" ")
        title = (
            "Live captions, on test recordings"
            if name == STREAMS
            else _title(manifest, split) + (f": {dataset}" if dataset else first)
        )
        lines += ["", f"## {title}", "", *markdown_table(score_table(manifest.scores[name]))]
    data = ([name, f"{row['clips']:,}", str(row["signers"])] for name, row in manifest.data.items())
    lines += [
        "",
        "Scores are from the data's keypoints, with early exits on. Top-1 counts any word of the right sign.",
        "",
        "## Data",
        "",
        *markdown_table([["Split", "Clips", "Known signers"], *data]),
        *LIMITS,
    ]
    return "\n".join(lines) + "\n"
