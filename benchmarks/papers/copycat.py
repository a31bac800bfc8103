"""The keypoint Local Transformer on CopyCat's real sentences, and what each of its parts is worth.

Each row is the `sentences` recipe with one change, scored on the test signers. A run that is cut short resumes.
"""

import argparse
from pathlib import Path

import torch
from matplotlib.figure import Figure

from signserve.settings import Settings
from signserve_models.vlt.losses import sec_gaps
from signserve_training.data.sentence_corpus import prepare_sentences
from signserve_training.recipe import SentenceRecipe, load_recipe
from signserve_training.run.driver import fit
from signserve_training.tasks.sentences.inputs import make_batch
from signserve_training.tasks.sentences.task import SentenceTask, run_on

ROWS = {
    "whole": [],
    "unseen-phrases": ["data.unseen_phrases=0.2"],
    "no-local-attention": ["model.local=false"],
    "no-convolution": ["model.convolution=0"],
    "no-sec": ["losses.sec=0"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the CopyCat folder")
    parser.add_argument("--out", type=Path, default=Path("runs/copycat"))
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    options = parser.parse_args()
    for name in options.rows:
        recipe = load_recipe("sentences", ROWS[name], name)
        assert isinstance(recipe, SentenceRecipe)
        corpus = prepare_sentences(options.data, recipe, Settings())
        fit(task := SentenceTask(corpus, recipe), options.data, options.out / name)
        test = corpus.split("test")
        for beam in (1, recipe.training.beam):
            scores = {split: task.score(some, beam) for split, some in corpus.scored().items()}
            print(name, "beam", beam, scores, flush=True)
        if name == "whole":
            gaps = []
            with torch.no_grad():
                for pair in torch.randperm(len(test))[: len(test) // 2 * 2].view(-1, 2).tolist():
                    batch = make_batch([test[n].content for n in pair], recipe)
                    gaps += [
                        float(sec_gaps(*each).mean())
                        for each in [run_on(task.model, batch, embed=True).embeddings]
                        if each
                    ]
            figure = Figure((6, 1.7), layout="constrained")
            axes = figure.add_subplot(
                xlim=(-2, 2), xlabel="positive minus negative distance, in batches of two test sentences"
            )
            axes.boxplot(gaps, orientation="horizontal", showmeans=True, meanline=True, widths=0.6, tick_labels=[""])
            figure.savefig(options.out / "sec.png", dpi=110)


if __name__ == "__main__":
    main()
