"""A training run's `report.html`: curves, scores, each sign's result, the most confused pairs and what was skipped."""

import io
from collections import Counter
from collections.abc import Sequence
from html import escape

from matplotlib.figure import Figure

from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer
from signserve_training.data.sign_corpus import Corpus
from signserve_training.evaluation.reports.html import page, section
from signserve_training.evaluation.signs import Outcome, outcomes, score_table
from signserve_training.evaluation.wrong_answers import wrong_answer_table
from signserve_training.grouping import grouped
from signserve_training.tasks.task import Epoch

_MAX_PAIRS = 20


def report(model: Recogniser, corpus: Corpus, history: Sequence[Epoch]) -> str:
    manifest = model.manifest
    val = corpus.split("val")
    found = outcomes(model, Scorer(manifest, manifest.glosses), val)
    trained = {sample.clip.person for sample in corpus.split("train")}
    if not val:
        note = "No clips could be held out, so there are no scores. Record more clips of each sign."
    elif all(sample.clip.person and sample.clip.person not in trained for sample in val):
        note = "The validation clips are by signers whom training never saw."
    else:
        note = "Validation and training clips may share signers, so expect less on new people."
    pairs = Counter((outcome.gloss, outcome.guess) for outcome in found if not outcome.right).most_common(_MAX_PAIRS)
    sections = [f"<h1>{escape(manifest.name)}</h1><p>{note}</p>"]
    sections += [section(f"Scores: {split}", score_table(scores)) for split, scores in manifest.scores.items()]
    sections += [
        f"<h2>Curves</h2>{_curves(history)}",
        section("Most confused pairs", [["Signed", "Taken for", "Clips"], *([*pair, str(n)] for pair, n in pairs)]),
        section("Wrong answers, the commonest first", wrong_answer_table(found, corpus)),
        section(
            "Skipped clips",
            [["Clip", "Why"], *corpus.unlisted, *([skip.clip.name, skip.reason] for skip in corpus.skipped)],
        ),
        section("Each sign, the worst first", _per_sign(corpus, found)),
    ]
    return page("Training report", sections)


def _per_sign(corpus: Corpus, found: list[Outcome]) -> list[list[str]]:
    trained = Counter(sample.clip.gloss for sample in corpus.split("train"))
    results = grouped(found, lambda outcome: outcome.gloss)
    top1 = {gloss: sum(outcome.right for outcome in own) / len(own) for gloss, own in results.items()}
    rows = [["Sign", "Training clips", "Validation clips", "Top-1"]]
    for gloss in sorted(corpus.glosses, key=lambda gloss: top1.get(gloss, 2)):
        score = f"{top1[gloss]:.0%}" if gloss in top1 else "–"
        rows.append([gloss, str(trained[gloss]), str(len(results.get(gloss, ()))), score])
    return rows


def _curves(history: Sequence[Epoch]) -> str:
    figure = Figure((9, 3.2), layout="constrained")
    epochs = range(1, len(history) + 1)
    loss, top1 = figure.subplots(1, 2)
    loss.plot(epochs, [epoch.loss for epoch in history], ".-")
    loss.set(xlabel="epoch", ylabel="training loss")
    top1.plot(epochs, [100 * (epoch.train_top1 or 0) for epoch in history], ".-", label="training, augmented")
    measured = [100 * epoch.val_top1 for epoch in history if epoch.val_top1 is not None]
    top1.plot(epochs[: len(measured)], measured, ".-", label="validation")
    top1.set(xlabel="epoch", ylabel="top-1 before the readout is fitted, %")
    top1.legend()
    drawing = io.StringIO()
    figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return drawing.getvalue()[drawing.getvalue().index("<svg") :]
