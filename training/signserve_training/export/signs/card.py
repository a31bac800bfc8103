"""A bundle's model card, written from its manifest."""

from collections.abc import Sequence
from pathlib import Path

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
    return "It has no rule against them, and may name the nearest of its own with a high confidence."


def _of_signs_outside(manifest: Manifest) -> list[str]:
    rows = manifest.scores.get("test") or manifest.scores.get("val", {})
    shares = [f"{row['outside_declined']:.0%} with `{name}`" for name, row in rows.items() if row["outside_declined"]]
    if not shares:
        return []
    return [
        "**Its own signs, outside the chosen vocabulary.** It knows these, and so can decline them: "
        f'{", ".join(shares)}. That is "Outside declined" below.'
    ]


def _headline(manifest: Manifest) -> list[str]:
    """Each data set of a mix, on its test clips if it has any."""
    names = [Path(each["path"]).name for each in manifest.recipe["data"]["mix"]]
    rows = []
    for name, suffix in [*((name, f" {name}") for name in names[1:]), *((name, "") for name in names[:1])]:
        if split := next((split for split in _TITLES if split + suffix in manifest.scores), None):
            scores = manifest.scores[split + suffix]
            whole = scores["all"]["clips"]
            smallest = next(vocabulary for vocabulary, row in scores.items() if row["clips"] == whole)
            for vocabulary in dict.fromkeys((smallest, "all")):
                rows.append([name, split, str(whole), vocabulary, f"{scores[vocabulary]['top1']:.1%}"])
    table = markdown_table([["Data set", "Split", "Clips", "Vocabulary", "Top-1"], *rows])
    return ["**On clips that it was not trained on:**", table] if rows else []


def _order(scored: str) -> tuple[bool, bool, bool]:
    """New people on test recordings come first, and the first data set last of each split."""
    return scored.startswith("val"), scored in _TITLES, scored == STREAMS


def model_card(
    manifest: Manifest, made_up_declined: float = 0, notes: Sequence[str] = (), wrong_answers: Sequence[list[str]] = ()
) -> str:
    """It leads with the other data sets of a mix, which are nearer to real use than the first."""
    start = manifest.recipe["training"]["start_from"]
    origin = f"fine-tuned from the model `{start}`" if start else "trained from scratch"
    summary = (
        f"A Siformer of {len(manifest.layers)} layers, {origin}.\n"
        f"It recognises {len(manifest.words()):,} single signs, which have {len(manifest.glosses):,} words\n"
        f"(language code `{manifest.language}`), from the keypoints of the hands, arms and head."
    )
    parts = _headline(manifest)
    parts += [f"**Signs that it was not trained on.** {_of_other_signs(manifest, made_up_declined)}"]
    parts += _of_signs_outside(manifest)
    parts += ["## Thresholds", *notes] if notes else []
    for name in sorted(manifest.scores, key=_order):
        parts += [f"## {_title(manifest, name)}", markdown_table(score_table(manifest.scores[name]))]
    parts += ["Scores are from the data's keypoints, with early exits on. Top-1 counts any word of the right sign."]
    if len(wrong_answers) > 1:
        method = "On the validation and test clips, with all signs. One person's takes of a word count as one clip."
        parts += ["## The commonest wrong answers", method, markdown_table(list(wrong_answers))]
    data = ([name, f"{row['clips']:,}", str(row["signers"])] for name, row in manifest.data.items())
    parts += ["## Data", markdown_table([["Split", "Clips", "Known signers"], *data])]
    return card(manifest.name, summary, manifest.licence, *parts, LIMITS)
