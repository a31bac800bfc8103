"""Reruns Tables 1 to 5 of the Siformer paper's appendix on WLASL100, at a size that suits a small machine.

Each row is the `siformer-paper` recipe with one change. Nothing is chosen here, so the clips of the `val` and
`test` signers are scored together. A run that is cut short resumes.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from benchmarks.figures import Table, share
from benchmarks.run import Run
from signserve.keypoints.sign import SignTable
from signserve.papers.rectification import rectify_abduction, rectify_flexion
from signserve.recognition.features.signs import views
from signserve.settings import Settings
from signserve_models.siformer.classifiers import JoinedLinearExits
from signserve_models.siformer.model import Siformer
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.recipe import Recipe, load_recipe
from signserve_training.run.driver import fit
from signserve_training.tasks.signs.task import SignTask

SMALL = ["features.frames=24", "model.feedforward=128", "training.epochs=10", "training.learning_rate=1e-3"]
_NO_NOISE = "augmentation.noise=0"


def _only(*transforms: str) -> list[str]:
    return [f"augmentation.transforms={list(transforms)}", _NO_NOISE]


# Table, row, the paper's top-1, and the change to the recipe.
ROWS: list[tuple[str, str, str, list[str]]] = [
    ("2-5", "as in the paper", "86.50", []),
    ("2", "trained internal classifiers", "85.57", ["training.train_exits=true"]),
    ("3", "element-wise positions", "85.50", ["model.positions=element"]),
    ("3", "absolute positions", "80.00", ["model.positions=absolute"]),
    ("4", "pyramid distilling", "84.43", ["model.distil=true"]),
    ("5", "no normalisation, no augmentation", "81.75", ["features.normalise=false", *_only()]),
    ("5", "no augmentation", "86.25", _only()),
    ("5", "rotate", "86.00", _only("rotate")),
    ("5", "squeeze", "86.25", _only("squeeze")),
    ("5", "perspective", "85.75", _only("perspective")),
    ("5", "arm joint rotate", "85.88", _only("arm_rotate")),
    ("5", "all four, no noise", "86.25", [_NO_NOISE]),
    ("–", "no rectification", "–", ["features.rectify=[]"]),
    ("–", "no SMOTE", "–", ["augmentation.smote=false"]),
]


def patient(model: Siformer, streams: Sequence[Tensor], patience: int) -> tuple[Tensor, list[int]]:
    """The paper's inference for one clip, with linear classifiers: each encoder stops by itself once its
    label has repeated `patience` times, and the decoder answers. Also gives the layers that each ran."""
    outputs = []
    depths = []
    for part, (encoder, x) in enumerate(zip(model.encoders, streams, strict=True)):
        x = encoder.embed(x)
        last = -1
        repeats = 0
        depth = 0
        for layer, leave in zip(encoder.layers, model.exits, strict=True):
            x = layer(x)
            depth = depth + 1
            label = int(cast(JoinedLinearExits, leave).parts[part](encoder.norm(x)).argmax())
            repeats = repeats + 1 if label == last else 0
            last = label
            if patience and repeats == patience:
                break
        outputs.append(x)
        depths.append(depth)
    return model.decode(model.memory(outputs)), depths


@torch.no_grad()
def score(trained: SignTask, patience: int) -> tuple[list[bool], list[bool]]:
    """Whether each clip is right, and whether any of its encoders left early, by the paper's own mechanism."""
    model = trained.model.eval()
    corpus = trained.corpus
    right = []
    early = []
    for sample in corpus.split("val") + corpus.split("test"):
        streams = views(SignTable([sample.sign]), trained.recipe.features).streams
        logits, depths = patient(model, [torch.from_numpy(x) for x in streams], patience)
        right.append(list(corpus.classes.values())[int(logits.argmax())][0] == sample.clip.gloss)
        early.append(min(depths) < model.depth)
    return right, early


def draw_rectification(path: Path) -> None:
    """A made-up right hand, with a splayed thumb and little finger, and an index tip bent too far."""
    directions = [(150, 135, 120, 120), (105, 105, 100, -35), (90, 90, 90, 90), (77, 75, 72, 70), (38, 38, 38, 38)]
    bones = np.exp(1j * np.radians(directions)) * [(0.4, 0.4, 0.3, 0.25), *[(1, 0.45, 0.28, 0.24)] * 4]
    hand = np.concatenate([[0], bones.cumsum(1).ravel()]).view(float).reshape(21, 2)
    spread = rectify_abduction(hand, 0.4, right=True)
    bent = rectify_flexion(spread, 0.4)
    figure = Figure((7.5, 3), layout="constrained")
    panels: Any = figure.subplots(1, 3, sharex=True, sharey=True)
    titles = ("before", "abduction-adduction", "and flexion-extension")
    for axes, title, after in zip(panels, titles, (hand, spread, bent), strict=True):
        for finger in ([0, *range(base, base + 4)] for base in (1, 5, 9, 13, 17)):
            axes.plot(*hand[finger].T, color="lightgrey")
            axes.plot(*after[finger].T, ".-")
        axes.set(title=title, aspect="equal", xticks=[], yticks=[])
    figure.savefig(path, dpi=110)


def measure(run: Run) -> Iterator[Table]:
    recipe = load_recipe("siformer-paper", SMALL)
    assert isinstance(recipe, Recipe)
    corpus = prepare_corpus(read_data_set(run.wlasl), recipe, Settings())
    draw_rectification(run.work / "rectification.png")
    table = Table("siformer", ["Row", "Table", "In the paper", "Top-1", "Top-1, exits off", "Clips that left early"])
    for number, (source, name, published, changes) in enumerate(ROWS):
        changed = load_recipe("siformer-paper", SMALL + changes)
        assert isinstance(changed, Recipe)
        fit(trained := SignTask(corpus, changed), run.wlasl, run.work / "siformer" / str(number))
        right, early = score(trained, recipe.exits.patience)
        whole, _ = score(trained, 0)
        table.add(name[0].upper() + name[1:], source, published, share(right), share(whole), sum(early))
    yield table
