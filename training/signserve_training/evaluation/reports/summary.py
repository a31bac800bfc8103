"""An evaluation's headline figures, and the same in words."""

from dataclasses import replace
from typing import Any

from signserve.errors import SignserveError
from signserve.vocabulary.glosses import folded
from signserve_training.evaluation.reports.statistics import by_signer, error_rate, p_value
from signserve_training.evaluation.reports.tables import rates
from signserve_training.evaluation.results import ClipResult, Results

_SIGNIFICANT = 0.05


def overall(results: Results) -> dict[str, Any]:
    scored = [each for each in results.clips if each.words]
    return {**rates(scored), "by_signer": by_signer(scored), "unknown_signs": len(results.clips) - len(scored)}


def comparison(results: Results, other: Results, name: str) -> dict[str, Any]:
    """On the clips that both models have the signs of."""
    theirs = {_key(each): each for each in other.clips if each.words}
    first = [each for each in results.clips if each.words and _key(each) in theirs]
    if not first:
        raise SignserveError("nothing_to_score", f"No clip could be scored by both this model and {name}.")
    second = [replace(theirs[_key(each)], clip=each.clip) for each in first]
    chance = p_value(first, second)
    figures = {"error_rate": error_rate(first), "other_error_rate": error_rate(second), "p_value": chance}
    rounded = {key: round(value, 4) for key, value in figures.items()}
    return {"model": name, "clips": len(first), **rounded, "differs": chance < _SIGNIFICANT}


def _key(result: ClipResult) -> tuple[str, str]:
    return result.clip.name, folded(result.clip.gloss)


def in_words(summary: dict[str, Any]) -> list[str]:
    lines = []
    if found := summary.get("overall"):
        basis = "over signers" if found["by_signer"] else "over clips, so it holds for these signers alone"
        lines.append(
            f"Errors in {found['clips']} clips of the split `{summary['split']}`: {found['error_rate']:.1%}."
            f" The 95% interval is {found['low']:.1%} to {found['high']:.1%}, {basis}."
        )
        if found["unknown_signs"]:
            whose = "vocabulary" if "vocabulary" in summary else "model"
            lines.append(f"{found['unknown_signs']} more clips are of signs that the {whose} lacks.")
    if found := summary.get("against"):
        verdict = "They differ" if found["differs"] else "That may well be chance"
        lines.append(
            f"On {found['clips']} clips, it errs on {found['error_rate']:.1%} and {found['model']} on"
            f" {found['other_error_rate']:.1%}. {verdict} (p = {found['p_value']:.2g})."
        )
    if found := summary.get("no_signing"):
        lines.append(f"False captions in {found['minutes']:g} minutes with no signing: {found['a_minute']:g} a minute.")
    return lines
