"""Fits the narrow RGB VLT to ten PHOENIX-2014T videos, draws where it attends, and compares its served bundle.

The picture shows the attention masks with the tracker's face and hand points, and none of the videos' pixels.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure

from benchmarks.wlasl import running_server
from signserve.papers.pictures import CROP
from signserve.settings import Settings
from signserve_training.data.sentence_corpus import prepare_sentences
from signserve_training.export.bundle_writer import Destination
from signserve_training.export.vlt.bundle import export_sentences
from signserve_training.papers.videos import Video
from signserve_training.recipe import SentenceRecipe, load_recipe
from signserve_training.run.driver import fit
from signserve_training.tasks.sentences.inputs import make_batch, ticked
from signserve_training.tasks.sentences.task import SentenceTask, run_on


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the PHOENIX-2014T folder, with videos/")
    parser.add_argument("--out", type=Path, default=Path("runs/narrow"))
    options = parser.parse_args()
    recipe = load_recipe("vlt-narrow", name="narrow")
    assert isinstance(recipe, SentenceRecipe)
    corpus = prepare_sentences(options.data, recipe, Settings())
    fit(task := SentenceTask(corpus, recipe), options.data, options.out)
    print("fit", task.score(corpus.sentences, recipe.training.beam))
    bundle = export_sentences(task, Destination(options.out / "bundle"))

    figure = Figure((8, 3.3), layout="constrained")
    same = 0
    near = []
    elsewhere = []
    panels: Any = figure.subplots(2, 5, subplot_kw={"xticks": [], "yticks": []})
    with running_server(str(bundle.folder)) as server, torch.no_grad():
        for sentence, axes in zip(corpus.sentences, panels.flat, strict=True):
            video = sentence.content
            batch = make_batch([sentence.content], recipe)
            masks = run_on(task.model, batch).masks
            assert isinstance(video, Video) and masks is not None and batch.heatmaps is not None
            near.append(masks[batch.heatmaps > 0.5])
            elsewhere.append(masks[batch.heatmaps < 0.1])
            middle = len(masks) // 2
            points = (video.focus[ticked(video.t_ms, recipe.data.fps)[middle]] - (1 - CROP) / 2) / CROP
            axes.imshow(masks[middle, 0], cmap="magma", vmin=0, vmax=1, extent=(0, 1, 1, 0))
            axes.plot(
                *points[:1].T, "co", *points[1:].T, "c+", fillstyle="none", markersize=10, scalex=False, scaley=False
            )
            served = server.http.post("/caption", content=video.path.read_bytes()).json()["captions"]
            same += [caption["gloss"] for caption in served] == task.transcribe(sentence)
    figure.savefig(options.out / "attention.png", dpi=100)
    print(f"mean attention {torch.cat(near).mean():.2f} on face and hands, {torch.cat(elsewhere).mean():.2f} elsewhere")
    print(f"the served bundle gives the same glosses for {same} of {len(corpus.sentences)} videos")


if __name__ == "__main__":
    main()
