"""Accuracy against the recogniser's latency, one sign at a time, over every clip of a split and all signs.

The time is from features to confidences: ONNX Runtime's calls and the exit decisions between them. Each clip
runs under every setting in turn, so that all meet the same machine.
"""

from collections.abc import Iterator
from time import thread_time

import numpy as np
from matplotlib.figure import Figure

from benchmarks.figures import Table, ratio, share
from benchmarks.run import Run
from signserve.bundles.bundle import open_bundle
from signserve.bundles.manifest import Manifest
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve.schemas import ExitMode
from signserve.settings import Settings
from signserve_training.data.samples import read_samples


def measure(run: Run) -> Iterator[Table]:
    model = Recogniser(open_bundle(run.model).of_kind(Manifest))
    shipped = model.manifest
    scorer = Scorer(model.manifest, model.manifest.glosses)
    samples, skipped = read_samples(run.clips("wlasl"), Settings())

    modes: tuple[ExitMode, ...] = ("off", "confidence", "patience")
    settings = [(mode, shipped) for mode in modes]
    for threshold in (0.0, 0.03, 0.06, 0.1, 0.2, 0.4, 0.7):
        exits = shipped.exits.model_copy(update={"confidence": [threshold] * (model.depth - 1)})
        settings.append(("confidence", shipped.model_copy(update={"exits": exits})))
    ms, layers = np.zeros((2, len(settings), len(samples)))
    right = np.zeros((len(settings), len(samples) + len(skipped)), bool)
    rng = np.random.default_rng(0)
    for clip, sample in enumerate(samples):
        batch = model.prepare([sample.sign])
        for n in rng.permutation(len(settings)):  # no setting always follows the one that warms its weights
            mode, model.manifest = settings[n]
            start = thread_time()
            (answer,) = model.recognise(batch, scorer, mode)
            ms[n, clip], layers[n, clip] = 1000 * (thread_time() - start), answer.exit_layer
            right[n, clip] = sample.clip.gloss in answer.words[int(answer.confidences.argmax())]
    table = Table("exits", ["`early_exit`", "Clips", "Top-1", "CPU ms", "Speed against `off`", "Mean exit layer"])
    for n, mode in enumerate(modes):
        speed = ratio(zip(ms[0], ms[n], strict=True), "×", 2)
        table.add(f"`{mode}`", len(right[n]), share(right[n]), f"{ms[n].mean():.2f}", speed, f"{layers[n].mean():.2f}")
    yield table

    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel="ms a sign, one core", ylabel="top-1 of all signs, %")
    axes.plot(ms[3:].mean(1), 100 * right[3:].mean(1), ".-", color="grey", label="one threshold, from 0 to 0.7")
    for n, label in enumerate(("off", "confidence, as shipped", "patience")):
        axes.plot(ms[n].mean(), 100 * right[n].mean(), "osD"[n], label=label)
    axes.legend()
    figure.savefig(run.work / "exits.png", dpi=120)
