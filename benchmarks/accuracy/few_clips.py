"""Teaching, fine-tuning and training from scratch, on a few clips of signs that the starting model never saw.

The starting model is trained without WLASL100. Those of its signs that have enough clips, and no other word in that
model, make two tasks. Each is run through the command line, as a user would, and the other task's signs are its
signs from outside.
"""

import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.commands import signserve
from benchmarks.figures import Table, share
from benchmarks.run import Run
from signserve.bundles.bundle import DEFAULT_MODEL, open_bundle
from signserve.bundles.manifest import Manifest
from signserve.keypoints.formats.npz_file import write_npz
from signserve.settings import Settings
from signserve_training.data.dataset import Clip
from signserve_training.data.hands.corpus import track_of
from signserve_training.data.samples import read_samples
from signserve_training.evaluation.signs import synonyms
from signserve_training.grouping import grouped

COUNTS = (1, 3, 10)
SIGNS, TASKS = 30, 2
WAYS = ("Teach", "Fine-tune", "Train from scratch")
_START = ("data.leave_out=[0,100]", "data.track_videos=false", "training.epochs=20")
_SOURCES = ("wlasl", "wlasl_extra")


@dataclass(frozen=True)
class Answer:
    is_inside: bool
    is_right: bool
    is_declined: bool


def save(clips: Sequence[Clip], folder: Path) -> Path:
    """As keypoint files and a label table."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "gloss", "signer"])
        for number, clip in enumerate(clips):
            (folder / f"{number}.npz").write_bytes(write_npz(track_of(clip)))
            table.writerow([f"{number}.npz", clip.gloss, clip.signer])
    return folder


def attempt(way: str, start: Path, examples: Path, questions: Path) -> tuple[list[Answer], float]:
    """The answers to the questions, and the CPU time of the teaching or the training."""
    folder = examples.with_name(f"{examples.name}-{WAYS.index(way)}")
    if not (took := folder / "seconds.json").exists():
        if way == "Teach":
            model = [f"--model={start}", f"--data-dir={folder}"]
            seconds = signserve("teach", "mine", examples, *model).cpu_s
            model.append("--vocabulary=mine")
        else:
            recipe = f"--set=training.start_from={start}" if way == "Fine-tune" else "--recipe=scratch"
            seconds = signserve("train", examples, recipe, f"--out={folder}").cpu_s
            model = [f"--model={folder}"]
        signserve("evaluate", questions, *model, f"--out={folder / 'scores'}")
        took.write_text(json.dumps(seconds), encoding="utf-8")
    with (folder / "scores" / "clips.csv").open(encoding="utf-8-sig", newline="") as file:
        answers = [
            Answer(row["words"] == "1", row["errors"] == "0", row["declined"].lower() != "false")
            for row in csv.DictReader(file)
        ]
    return answers, json.loads(took.read_text(encoding="utf-8"))


def measure(run: Run) -> Iterator[Table]:
    start, work, rng = run.work / "start", run.work / f"few-clips-{run.split}", Random(0)
    if not (start / "report.html").exists():
        signserve("train", run.wlasl, "--recipe=asl", f"--out={start}", *(f"--set={each}" for each in _START))
    seen = synonyms(open_bundle(DEFAULT_MODEL).of_kind(Manifest).manifest, open_bundle(str(start)).manifest.glosses)
    fresh = [clip for name in _SOURCES for clip in run.clips(name, "train") if clip.gloss not in seen]
    pool = grouped((sample.clip for sample in read_samples(fresh, Settings())[0]), lambda clip: clip.gloss)
    unseen = sorted(gloss for gloss, clips in pool.items() if len(clips) >= max(COUNTS))
    drawn = {gloss: rng.sample(pool[gloss], max(COUNTS)) for gloss in rng.sample(unseen, SIGNS * TASKS)}
    questions = save([c for name in _SOURCES for c in run.clips(name) if c.gloss in drawn], work / "questions")

    top1 = Table("few_clips", ["Clips a sign", *WAYS])
    columns = ["Way", "Clips a sign", "Questions", "Answered right", "Answered wrong", "Other signs declined", "CPU s"]
    details = Table("few_clips_declining", columns)
    for count in COUNTS:
        tasks = [
            save([clip for clips in [*drawn.values()][n::TASKS] for clip in clips[:count]], work / f"{count}-{n}")
            for n in range(TASKS)
        ]
        cells = []
        for way in WAYS:
            found, seconds = zip(*(attempt(way, start, task, questions) for task in tasks), strict=True)
            inside, outside = ([a for each in found for a in each if a.is_inside is side] for side in (True, False))
            cells.append(share(each.is_right for each in inside))
            answered = (share(a.is_right is side and not a.is_declined for a in inside) for side in (True, False))
            declined = share(each.is_declined for each in outside)
            details.add(way, count, len(inside), *answered, declined, round(sum(seconds) / TASKS))
        top1.add(count, *cells)
    yield from (top1, details)
