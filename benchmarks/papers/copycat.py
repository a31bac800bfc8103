"""The keypoint Local Transformer on CopyCat's real sentences, and what each of its parts is worth.

Each row is the `sentences` recipe with one change, scored on the test signers. A run that is cut short resumes.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from matplotlib.figure import Figure

from benchmarks.figures import Table, percent
from benchmarks.run import Run
from signserve.settings import Settings
from signserve_models.vlt.losses import sec_gaps
from signserve_training.data.sentence_corpus import prepare_sentences
from signserve_training.recipe import SentenceRecipe, load_recipe
from signserve_training.run.driver import fit
from signserve_training.tasks.sentences.inputs import make_batch
from signserve_training.tasks.sentences.task import SentenceTask, run_on

# Each run's name, its row, and its change to the recipe.
ROWS: dict[str, tuple[str, list[str]]] = {
    "whole": ("The `sentences` recipe", []),
    "no-local-attention": ("Without the Gaussian bias", ["model.local=false"]),
    "no-convolution": ("Without the convolution", ["model.convolution=0"]),
    "no-sec": ("Without SEC", ["losses.sec=0"]),
    "unseen-phrases": ("On 12 phrases that were kept out of training", ["data.unseen_phrases=0.2"]),
}


@torch.no_grad()
def draw_gaps(task: SentenceTask, path: Path) -> None:
    test = task.corpus.split("test")
    gaps = []
    for pair in torch.randperm(len(test))[: len(test) // 2 * 2].view(-1, 2).tolist():
        batch = make_batch([test[n].content for n in pair], task.recipe)
        if embeddings := run_on(task.model, batch, embed=True).embeddings:
            gaps.append(float(sec_gaps(*embeddings).mean()))
    figure = Figure((6, 1.7), layout="constrained")
    axes = figure.add_subplot(xlim=(-2, 2), xlabel="positive minus negative distance, in batches of two test sentences")
    axes.boxplot(gaps, orientation="horizontal", showmeans=True, meanline=True, widths=0.6, tick_labels=[""])
    figure.savefig(path, dpi=110)


def measure(run: Run) -> Iterator[Table]:
    table = Table("copycat", ["Model", "Sentences", "Word error rate, greedy", "With a beam of 5"])
    for name, (row, changes) in ROWS.items():
        recipe = load_recipe("sentences", changes, name)
        assert isinstance(recipe, SentenceRecipe)
        corpus = prepare_sentences(run.data / "copycat", recipe, Settings())
        fit(task := SentenceTask(corpus, recipe), run.data / "copycat", run.work / "copycat" / name)
        sentences = corpus.scored()[run.split]
        scores = ([task.score([each], beam) for each in sentences] for beam in (1, 5))
        table.add(row, len(sentences), *(percent((s["errors"], s["words"]) for s in each) for each in scores))
        if name == "whole":
            draw_gaps(task, run.work / "sec.png")
    yield table
