"""A bundle's model card, written from its manifest."""

from signserve.recognition.manifest import Manifest
from signserve_training.core.card import LIMITS, markdown_table
from signserve_training.isolated.evaluation import score_table

_SPLITS = {"val": "Validation clips, on which thresholds were fitted", "test": "Test clips, used only to report"}


def model_card(manifest: Manifest) -> str:
    start = manifest.recipe["training"]["start_from"]
    origin = f"fine-tuned from the model `{start}`" if start else "trained from scratch"
    lines = [
        f"# {manifest.name}",
        "",
        f"A Siformer of {len(manifest.layers)} layers, {origin}. It recognises {len(manifest.glosses):,} single signs",
        f"(language code `{manifest.language}`) from the keypoints of the hands, arms and head.",
        "",
        f"**Licence.** {manifest.licence}",
        "",
        "## Data",
        "",
        *markdown_table(
            [
                ["Split", "Clips", "Known signers"],
                *([k, f"{v['clips']:,}", str(v["signers"])] for k, v in manifest.data.items()),
            ]
        ),
    ]
    for split, scores in manifest.scores.items():
        lines += ["", f"## {_SPLITS[split]}", "", *markdown_table(score_table(scores))]
    lines += [
        "",
        "Scores are from the data set's keypoints, with early exits on. `signserve evaluate` repeats them.",
        *LIMITS,
    ]
    return "\n".join(lines) + "\n"
