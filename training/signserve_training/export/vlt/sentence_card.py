"""A sentence bundle's model card, written from its manifest."""

from signserve.bundles.manifest import VltManifest
from signserve_training.export.card import LIMITS, card, markdown_table


def sentence_card(manifest: VltManifest) -> str:
    stitched = " stitched from single signs, not on natural ones" if manifest.recipe["data"]["stitch"] else ""
    summary = (
        f"A Local Transformer on {manifest.input}, for {len(manifest.glosses):,} signs.\n"
        f"Its language code is `{manifest.language}`. It was trained with CTC on sentences{stitched}."
    )
    scores = ([split, str(row["words"]), f"{row['wer']:.1%}"] for split, row in manifest.scores.items())
    table = markdown_table([["Split", "Glosses", "Word error rate"], *scores])
    method = "The errors are in the final captions that the server gives, with all the signs and early exits on."
    return card(manifest.name, summary, manifest.licence, table, method, LIMITS)
