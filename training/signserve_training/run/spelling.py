"""Training, exporting and scoring a speller, as the commands do them."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from signserve.bundles.bundle import RUN_BUNDLE, Bundle
from signserve.bundles.manifest import VltManifest
from signserve.errors import SignserveError
from signserve.practice.references import REFERENCES, write_references
from signserve.recognition.speller import Speller
from signserve.schemas import ExitMode
from signserve.settings import Settings
from signserve_training.data.dataset import Selection
from signserve_training.data.hands.corpus import SpellingData, hands_of_split, read_spelling_data, read_takes
from signserve_training.evaluation.results import Results
from signserve_training.evaluation.spelling import clip_scores, still_scores, word_scores
from signserve_training.export.vlt.bundle import export_vlt
from signserve_training.export.vlt.speller_references import fit_references
from signserve_training.recipe import SpellerRecipe
from signserve_training.run.checkpoint import load_checkpoint, open_run
from signserve_training.run.loop import is_main_process, train
from signserve_training.tasks.spelling.batches import alphabets, sequence_features
from signserve_training.tasks.spelling.task import SpellingTask, new_model

_EXIT_CONFIDENCE = 0.9


def train_run(folder: Path, recipe: SpellerRecipe, run: Path, settings: Settings) -> Bundle[VltManifest] | None:
    """None in every process of a group but the first."""
    data = read_spelling_data(folder, recipe.data)
    hands, val = (hands_of_split(data, split) for split in ("train", "val"))
    progress, resume = open_run(run, recipe, folder, data.fingerprint())
    train(SpellingTask(new_model(recipe), hands, val, recipe), run, progress, resume)
    return _export(run, recipe, folder, data, run / RUN_BUNDLE) if is_main_process() else None


def export_run(run: Path, recipe: SpellerRecipe, folder: Path, out: Path, settings: Settings) -> Bundle[VltManifest]:
    data = read_spelling_data(folder, recipe.data)
    load_checkpoint(run).progress.check_data(data.fingerprint(), "Name those with --data.")
    return _export(run, recipe, folder, data, out)


def _export(run: Path, recipe: SpellerRecipe, folder: Path, data: SpellingData, out: Path) -> Bundle[VltManifest]:
    def score(bundle: Bundle[VltManifest]) -> dict[str, Any]:
        speller = Speller(bundle)
        scores = {split: _scores(speller, data, split, early_exit=True) for split in ("val", "test")}
        if recipe.data.fluent and (fluent := folder / recipe.data.fluent).is_dir():
            scores[f"{fluent.name} (fluent)"] = {
                "recordings": clip_scores(speller, read_takes(fluent, recipe.data), True)
            }
        return {split: found for split, found in scores.items() if found}

    model = new_model(recipe)
    load_checkpoint(run).restore(model)
    hands = hands_of_split(data, "train")
    characters = "".join(alphabets(hands))
    references = fit_references(hands, characters)
    return export_vlt(
        model,
        recipe,
        out,
        example=torch.from_numpy(sequence_features(np.zeros((1, 3, 21, 2), np.float32))[0]),
        fields={"glosses": list(characters), "exit_confidence": _EXIT_CONFIDENCE},
        files={REFERENCES: write_references(references)} if references else {},
        score=score,
    )


def _scores(speller: Speller, data: SpellingData, split: str, *, early_exit: bool) -> dict[str, Any]:
    scores = {
        **still_scores(speller, data.shapes.where(data.shapes.splits == split), early_exit),
        "synthesised_cer": word_scores(speller, hands_of_split(data, split), early_exit),
        "recordings": clip_scores(speller, (clip for clip in data.takes if clip.split == split), early_exit),
    }
    return {name: found for name, found in scores.items() if found}


def evaluate_bundle(
    bundle: Bundle[VltManifest], selection: Selection, early_exit: ExitMode, settings: Settings
) -> Results:
    options = SpellerRecipe.model_validate(bundle.manifest.recipe).data
    data = read_spelling_data(selection.path, options.model_copy(update={"encoding": selection.encoding}))
    split = selection.split or "test"
    if not (scores := _scores(Speller(bundle), data, split, early_exit=early_exit != "off")):
        raise SignserveError("nothing_to_score", f"No hand has the split `{split}`. Name train, val or test.")
    return Results(split, scores)
