"""A model's scores, on the terminal."""

from typing import Any

import typer
from rich.console import Console
from rich.table import Table

from signserve.bundles.manifest import BaseManifest


def print_scores(manifest: BaseManifest, split: str, scores: dict[str, Any]) -> None:
    from signserve_training.evaluation.activity import share_table
    from signserve_training.evaluation.signs import score_table
    from signserve_training.export.vlt.speller_card import score_rows

    if manifest.task == "spelling":
        return typer.echo("\n".join(f"{split}: {what}: {figure}" for what, figure in score_rows(scores)))
    if "wer" in scores:
        return typer.echo(f"{split}: {scores['errors']} errors in {scores['words']} glosses, WER {scores['wer']:.1%}")
    header, *rows = (share_table if manifest.task == "activity" else score_table)(scores)
    table = Table(*header, title=split, box=None)
    for row in rows:
        table.add_row(*row)
    Console(width=120).print(table)
