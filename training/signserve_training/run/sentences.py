"""Training, exporting and scoring a sentence model, as the commands do them."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from signserve.bundles.bundle import RUN_BUNDLE, Bundle
from signserve.bundles.manifest import VltManifest
from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve.recognition.features.frames import frame_features
from signserve.recognition.sentence_model import SentenceModel, stream_input
from signserve.runtime.steps import run_steps
from signserve.schemas import ExitMode
from signserve.settings import Settings
from signserve_models.vlt import Vlt
from signserve_training.console import console
from signserve_training.data.dataset import Selection
from signserve_training.data.provenance import SPLITS, Provenance, write_provenance
from signserve_training.data.sentence_corpus import Sentence, SentenceCorpus, prepare_sentences
from signserve_training.evaluation.results import ClipResult, Results
from signserve_training.evaluation.wer import score
from signserve_training.export.onnx_files import round_to_half
from signserve_training.export.vlt.bundle import export_vlt, why_not_servable
from signserve_training.papers.videos import frames_of
from signserve_training.recipe import SentenceRecipe
from signserve_training.run.checkpoint import CHECKPOINT, load_checkpoint, open_run
from signserve_training.run.loop import BEST, is_main_process, train
from signserve_training.tasks.sentences.initialisation import start_front
from signserve_training.tasks.sentences.inputs import make_batch, ticked
from signserve_training.tasks.sentences.task import ContinuousTask, decode

_SURE_BLANK = 0.99


def new_task(corpus: SentenceCorpus, recipe: SentenceRecipe) -> ContinuousTask:
    torch.manual_seed(recipe.seed)
    values = frame_features(np.zeros((1, 52, 2), np.float32)).shape[-1]
    return ContinuousTask(Vlt(len(corpus.glosses) + 2, corpus.window(recipe), recipe.model, values), corpus, recipe)


def fit(corpus: SentenceCorpus, data: Path, recipe: SentenceRecipe, run: Path) -> ContinuousTask:
    """Trains, going on from the run's checkpoint if it has one. The first process ends with the best weights."""
    progress, resume = open_run(run, recipe, data, corpus.fingerprint())
    task = new_task(corpus, recipe)
    if recipe.training.start_from and not resume:
        start_front(task.model, recipe.training.start_from)
    train(task, run, progress, resume)
    if is_main_process():
        _restore_best(task, run)
    return task


def _restore_best(task: ContinuousTask, run: Path) -> None:
    checkpoint = load_checkpoint(run / BEST if (run / BEST / CHECKPOINT).exists() else run)
    checkpoint.restore(task.model)
    round_to_half(task.model.eval())


def _scores(task: ContinuousTask, corpus: SentenceCorpus) -> dict[str, Any]:
    """With nothing held out, all that can be told is how well the training sentences are fitted."""
    held_out = {split: task.score(some) for split in ("val", "test") if (some := corpus.split(split))}
    return held_out or {"train": task.score(corpus.split("train"))}


def export_sentences(
    model: Vlt, corpus: SentenceCorpus, recipe: SentenceRecipe, scores: dict[str, Any], folder: Path
) -> Bundle[VltManifest]:
    fields = {
        "glosses": corpus.glosses,
        "vocabularies": corpus.vocabularies,
        "input": model.config.input,
        "side": recipe.data.side,
        "exit_confidence": _SURE_BLANK if recipe.losses.exits else None,
        "data": {split: {"sentences": len(corpus.split(split))} for split in ("train", "val", "test")},
    }
    example = make_batch([corpus.sentences[0].content], recipe).frames[[0, 0, 0]]
    files = {SPLITS: write_provenance(corpus.clips)}
    return export_vlt(model, recipe, folder, example=example, fields=fields, files=files, score=lambda _: scores)


def train_run(data: Path, recipe: SentenceRecipe, run: Path, settings: Settings) -> Bundle[VltManifest] | None:
    """None in every process of a group but the first, and for a model that is only for comparison."""
    corpus = prepare_sentences(data, recipe, settings)
    console.print(f"{len(corpus.glosses)} glosses, {len(corpus.sentences)} sentences, D = {corpus.window(recipe):.1f}")
    task = fit(corpus, data, recipe, run)
    if not is_main_process():
        return None
    scores = _scores(task, corpus)
    if reason := why_not_servable(task.model):
        console.print(f"No bundle is made, as {reason}. Scores: {scores}")
        return None
    return export_sentences(task.model, corpus, recipe, scores, run / RUN_BUNDLE)


def export_run(run: Path, recipe: SentenceRecipe, data: Path, folder: Path, settings: Settings) -> Bundle[VltManifest]:
    corpus = prepare_sentences(data, recipe, settings)
    load_checkpoint(run).progress.check_data(corpus.fingerprint(), "Name those with --data.")
    task = new_task(corpus, recipe)
    _restore_best(task, run)
    return export_sentences(task.model, corpus, recipe, _scores(task, corpus), folder)


def served_log_probs(model: SentenceModel, sentence: Sentence, *, early_exit: bool) -> np.typing.NDArray[Any]:
    """(steps, classes), frame by frame through the server's own code."""
    content = sentence.content
    stream = model.stream(early_exit=early_exit)
    frames = content.frames() if isinstance(content, Track) else frames_of(content.path)
    steps = (stream.push(stream_input(frames[n])) for n in ticked(content.t_ms, model.manifest.fps).tolist())
    outputs = [output for each in steps for output in run_steps(each)] + run_steps(stream.flush())
    return np.stack([output.log_probs for output in outputs])


def evaluate_bundle(
    bundle: Bundle[VltManifest], selection: Selection, early_exit: ExitMode, settings: Settings
) -> Results:
    model = SentenceModel(bundle)
    data = selection.data_options(model.manifest.recipe["data"])
    recipe = SentenceRecipe.model_validate({**model.manifest.recipe, "data": data, "losses": {}})
    corpus = prepare_sentences(selection.path, recipe, settings, Provenance.of(bundle))
    split = selection.split_among(sentence.clip.split for sentence in corpus.sentences)
    sentences = [sentence for sentence in corpus.sentences if selection.has(sentence.clip, split)]
    if not sentences:
        raise SignserveError("nothing_to_score", f"The split `{split}` has no readable sentence.")
    probs = (served_log_probs(model, sentence, early_exit=early_exit != "off") for sentence in sentences)
    hypothesis = (decode(each, model.manifest.glosses, recipe.training.beam) for each in probs)
    pairs = list(zip((sentence.glosses for sentence in sentences), hypothesis, strict=True))
    clips = []
    for sentence, pair in zip(sentences, pairs, strict=True):
        own = score([pair], recipe.training.protocol)
        clips.append(ClipResult(sentence.clip, *pair, own["errors"], own["words"]))
    return Results(split, score(pairs, recipe.training.protocol), clips)
