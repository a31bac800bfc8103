"""A bundle's model card, written from its manifest."""

from signserve.recognition.manifest import Manifest, SentenceManifest
from signserve_training.evaluation import score_table

_SPLITS = {"val": "Validation clips, on which thresholds were fitted", "test": "Test clips, used only to report"}
_LIMITS = [
    "",
    "## Limits",
    "",
    "- It names signs. It does not translate, and is no substitute for an interpreter.",
    "- Keypoints hold no facial expression or mouthing, which carry grammar and tell some signs apart.",
    "- It knows only the signers and the styles of its data. Accuracy by skin tone, age, dialect or motor ability",
    "  has not been measured.",
    "- Do not rely on it where a wrong word could do harm, as in medicine, law or an emergency.",
]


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
        *_table(
            [
                ["Split", "Clips", "Known signers"],
                *([k, f"{v['clips']:,}", str(v["signers"])] for k, v in manifest.data.items()),
            ]
        ),
    ]
    for split, scores in manifest.scores.items():
        lines += ["", f"## {_SPLITS[split]}", "", *_table(score_table(scores))]
    lines += [
        "",
        "Scores are from the data set's keypoints, with early exits on. `signserve evaluate` repeats them.",
        *_LIMITS,
    ]
    return "\n".join(lines) + "\n"


def sentence_card(manifest: SentenceManifest) -> str:
    source = (
        "sentences stitched from single signs, not on natural ones"
        if manifest.recipe["data"]["stitch"]
        else "sentences"
    )
    scores = ([split, str(row["words"]), f"{row['wer']:.1%}"] for split, row in manifest.scores.items())
    lines = [
        f"# {manifest.name}",
        "",
        f"A Local Transformer on {manifest.input}, for {len(manifest.glosses):,} signs.",
        f"Its language code is `{manifest.language}`. It was trained with CTC on {source}.",
        "",
        f"**Licence.** {manifest.licence}",
        "",
        *_table([["Split", "Glosses", "Word error rate"], *scores]),
        *_LIMITS,
    ]
    return "\n".join(lines) + "\n"


def _table(rows: list[list[str]]) -> list[str]:
    return ["| " + " | ".join(row) + " |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
