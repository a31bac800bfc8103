"""A sentence bundle's model card, written from its manifest."""

from signserve.bundles.manifest import VltManifest
from signserve_training.export.card import LIMITS, markdown_table


def sentence_card(manifest: VltManifest) -> str:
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
        *markdown_table([["Split", "Glosses", "Word error rate"], *scores]),
        *LIMITS,
    ]
    return "\n".join(lines) + "\n"
