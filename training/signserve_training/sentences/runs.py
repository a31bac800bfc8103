"""Training, exporting and scoring a sentence model, as the commands do them."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from signserve.errors import SignserveError
from signserve.keypoints.steps import step_features
from signserve.keypoints.track import Track
from signserve.recognition.bundle import RUN_BUNDLE, Bundle
from signserve.recognition.manifest import SentenceManifest
from signserve.recognition.sentence_model import SentenceModel, SentenceRun
from signserve.service.settings import Settings
from signserve_models.vlt import Vlt
from signserve_training.checkpoint import CHECKPOINT, Progress, load_checkpoint, resumable
from signserve_training.loop import BEST, leads, train
from signserve_training.onnx_files import round_to_half
from signserve_training.progress import console
from signserve_training.recipe import SentenceRecipe
from signserve_training.sentences.corpus import Sentence, SentenceCorpus, prepare_sentences
from signserve_training.sentences.course import SentenceCourse, decode
from signserve_training.sentences.export import export, obstacle
from signserve_training.sentences.inputs import ticked
from signserve_training.sentences.scoring import score
from signserve_training.sentences.starting_weights import start_front
from signserve_training.sentences.videos import frames_of


def new_course(corpus: SentenceCorpus, recipe: SentenceRecipe) -> SentenceCourse:
    torch.manual_seed(recipe.seed)
    values = step_features(np.zeros((1, 52, 2), np.float32)).shape[-1]
    return SentenceCourse(Vlt(len(corpus.glosses) + 2, corpus.window(recipe), recipe.model, values), corpus, recipe)


def fit(corpus: SentenceCorpus, data: Path, recipe: SentenceRecipe, run: Path) -> SentenceCourse:
    """Trains, going on from the run's checkpoint if it has one. The first process ends with the best weights."""
    progress = Progress(recipe=recipe, data=data.resolve(), fingerprint=corpus.fingerprint())
    resume, course = resumable(run, progress), new_course(corpus, recipe)
    if recipe.training.start_from and not resume:
        start_front(course.model, recipe.training.start_from)
    train(course, run, progress, resume)
    if leads():
        _restore_best(course, corpus, run)
    return course


def _restore_best(course: SentenceCourse, corpus: SentenceCorpus, run: Path) -> None:
    checkpoint = load_checkpoint(run / BEST if (run / BEST / CHECKPOINT).exists() else run)
    checkpoint.check_data(corpus.fingerprint())
    checkpoint.restore(course.model)
    round_to_half(course.model.eval())


def _scores(course: SentenceCourse, corpus: SentenceCorpus) -> dict[str, Any]:
    """With nothing held out, all that can be told is how well the training sentences are fitted."""
    held_out = {split: course.score(some) for split in ("val", "test") if (some := corpus.split(split))}
    return held_out or {"train": course.score(corpus.split("train"))}


def train_run(data: Path, recipe: SentenceRecipe, run: Path, settings: Settings) -> Bundle[SentenceManifest] | None:
    """None in every process of a group but the first, and for a model that is only for comparison."""
    corpus = prepare_sentences(data, recipe, settings)
    console.print(f"{len(corpus.glosses)} glosses, {len(corpus.sentences)} sentences, D = {corpus.window(recipe):.1f}")
    course = fit(corpus, data, recipe, run)
    if not leads():
        return None
    scores = _scores(course, corpus)
    if reason := obstacle(course.model):
        console.print(f"No bundle is made, as {reason}. Scores: {scores}")
        return None
    return export(course.model, corpus, recipe, scores, run / RUN_BUNDLE)


def export_run(
    run: Path, recipe: SentenceRecipe, data: Path, folder: Path, settings: Settings
) -> Bundle[SentenceManifest]:
    corpus = prepare_sentences(data, recipe, settings)
    course = new_course(corpus, recipe)
    _restore_best(course, corpus, run)
    return export(course.model, corpus, recipe, _scores(course, corpus), folder)


def served_log_chances(model: SentenceModel, sentence: Sentence, *, early_exit: bool) -> np.typing.NDArray[Any]:
    """(steps, classes), frame by frame through the server's own code."""
    content, run = sentence.content, SentenceRun(model, early_exit=early_exit)
    frames = content.frames() if isinstance(content, Track) else frames_of(content.path)
    outputs = [output for n in ticked(content.t_ms, model.manifest.fps).tolist() for output in run.push(frames[n])]
    return np.stack([log_chances for log_chances, _ in (*outputs, *run.finish())])


def evaluate_bundle(
    model: SentenceModel, data: Path, split: str | None, early_exit: bool, settings: Settings
) -> dict[str, Any]:
    recipe = SentenceRecipe.model_validate({**model.manifest.recipe, "losses": {}})
    corpus = prepare_sentences(data, recipe, settings)
    split = split or ("test" if corpus.split("test") else "all")
    sentences = [sentence for sentence in corpus.sentences if split in ("all", sentence.clip.split)]
    if not sentences:
        raise SignserveError("nothing_to_score", f"The split `{split}` has no readable sentence.")
    chances = (served_log_chances(model, sentence, early_exit=early_exit) for sentence in sentences)
    heard = (decode(each, model.manifest.glosses, recipe.training.beam) for each in chances)
    return score(zip((sentence.glosses for sentence in sentences), heard, strict=True), recipe.training.protocol)
