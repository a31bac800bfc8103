"""Accuracy against the recogniser's latency, one sign at a time, over every clip of a split and all signs.

The time is from features to confidences: ONNX Runtime's calls and the exit decisions between them. Each clip
runs under every setting in turn, so that all meet the same machine.
"""

from pathlib import Path
from time import thread_time

import numpy as np
from matplotlib.figure import Figure

from benchmarks.wlasl import arguments
from signserve.bundles.bundle import open_bundle
from signserve.bundles.manifest import Manifest
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve.schemas import ExitMode
from signserve.settings import Settings
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import read_samples


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    model = Recogniser(open_bundle(options.model).of_kind(Manifest))
    shipped = model.manifest
    scorer = Scorer(model.manifest, model.manifest.glosses)
    samples, skipped = read_samples(
        [c for c in read_data_set(options.data).clips if c.split == options.split], Settings()
    )

    modes: tuple[ExitMode, ...] = ("off", "confidence", "patience")
    settings = [(str(mode), mode, shipped) for mode in modes]
    for threshold in (0.0, 0.03, 0.06, 0.1, 0.2, 0.4, 0.7):
        exits = shipped.exits.model_copy(update={"confidence": [threshold] * (model.depth - 1)})
        settings.append((f"threshold {threshold}", "confidence", shipped.model_copy(update={"exits": exits})))
    totals = np.zeros((len(settings), 3))
    feature_s = 0.0
    rng = np.random.default_rng(0)
    for sample in samples:
        start = thread_time()
        batch = model.prepare([sample.sign])
        feature_s += thread_time() - start
        for number in rng.permutation(len(settings)):  # no setting always follows the one that warms its weights
            _, mode, model.manifest = settings[number]
            start = thread_time()
            (answer,) = model.recognise(batch, scorer, mode)
            totals[number] += (
                1000 * (thread_time() - start),
                100 * (sample.clip.gloss in answer.words[int(answer.confidences.argmax())]),
                answer.exit_layer,
            )
    ms, top1, layers = (totals / (len(samples), len(samples) + len(skipped), len(samples))).T
    print(f"{len(samples) + len(skipped)} clips; features take {1000 * feature_s / len(samples):.2f} ms more")
    for n, (name, *_) in enumerate(settings):
        print(f"{name:14} top-1 {top1[n]:.2f}%  {ms[n]:.2f} ms  {ms[0] / ms[n]:.2f}×  mean exit layer {layers[n]:.2f}")

    if options.plot:
        figure = Figure((6, 3.4), layout="constrained")
        axes = figure.add_subplot(xlabel="ms a sign, one core", ylabel="top-1 of all signs, %")
        axes.plot(ms[3:], top1[3:], ".-", color="grey", label="one threshold, from 0 to 0.7")
        for n, label in enumerate(("off", "confidence, as shipped", "patience")):
            axes.plot(ms[n], top1[n], "osD"[n], label=label)
        axes.legend()
        figure.savefig(options.plot, dpi=120)


if __name__ == "__main__":
    main()
