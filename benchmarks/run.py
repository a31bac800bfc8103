"""What each benchmark is given."""

import csv
from dataclasses import dataclass
from pathlib import Path

from benchmarks.wlasl import videos
from signserve.bundles.bundle import DEFAULT_MODEL
from signserve_training.data.dataset import Clip
from signserve_training.data.hands.corpus import read_folder


@dataclass(frozen=True)
class Run:
    """`data` has a folder for each data set. `work` keeps pictures and trainings."""

    data: Path
    work: Path
    split: str = "test"
    model: str = DEFAULT_MODEL

    @property
    def wlasl(self) -> Path:
        return self.data / "wlasl"

    def videos(self) -> list[tuple[Path, str]]:
        """The split's WLASL100 videos, each with its gloss."""
        return videos(self.wlasl, self.split)

    def clips(self, folder: str, split: str | None = None) -> list[Clip]:
        """The single signs of a keypoint table."""
        return [clip for clip in read_folder(self.data / folder, None).clips if clip.split == (split or self.split)]

    def lessons(self, kind: str) -> list[tuple[Path, str]]:
        """One person's videos of a `word`, a `sentence`, a `spelling` or a `number`, each with its glosses."""
        with (self.data / "lessons" / "clips.csv").open(encoding="utf-8", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["kind"] == kind]
        return [(self.data / "lessons" / "videos" / f"{row['clip']}.mp4", row["glosses"]) for row in rows]


def signs_of(glosses: str) -> list[list[str]]:
    """A lesson's signs, each as the words that count as right. A word in capitals is spelled."""
    return [sign.replace("_", " ").split("|") for sign in glosses.split()]
