"""Fits the narrow RGB VLT to ten PHOENIX-2014T videos, draws where it attends, and compares its served bundle.

The picture shows the attention masks with the tracker's face and hand points, and none of the videos' pixels.
"""

from collections.abc import Iterator
from typing import Any

import torch
from matplotlib.figure import Figure

from benchmarks.figures import Table
from benchmarks.run import Run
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


def measure(run: Run) -> Iterator[Table]:
    data, out = run.data / "phoenix2014t", run.work / "attention"
    recipe = load_recipe("vlt-narrow", name="narrow")
    assert isinstance(recipe, SentenceRecipe)
    corpus = prepare_sentences(data, recipe, Settings())
    fit(task := SentenceTask(corpus, recipe), data, out)
    fitted = task.score(corpus.sentences, recipe.training.beam)
    bundle = export_sentences(task, Destination(out / "bundle"))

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
    figure.savefig(run.work / "attention.png", dpi=100)
    table = Table("attention", ["Figure", "Result"])
    table.add("Errors in the glosses that it was trained on", f"{fitted['errors']} in {fitted['words']}")
    table.add("Videos for which the served bundle gives the same glosses", f"{same} of {len(corpus.sentences)}")
    table.add("Mean attention on the face and hands", f"{torch.cat(near).mean():.2f}")
    table.add("Mean attention elsewhere", f"{torch.cat(elsewhere).mean():.2f}")
    yield table
