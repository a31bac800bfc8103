"""The arguments and the clips that the benchmarks share."""

import argparse
import csv
import math
from collections.abc import Sequence
from pathlib import Path


def arguments(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("data", type=Path, help="the WLASL folder, with clips.csv, keypoints.parquet and videos/")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--model", default="asl")
    return parser


def wlasl100_videos(data: Path, split: str) -> list[tuple[Path, str]]:
    with (data / "clips.csv").open(encoding="utf-8", newline="") as file:
        return [
            (data / "videos" / f"{row['clip']}.mp4", row["gloss"])
            for row in csv.DictReader(file)
            if row["has_video"] == "True" and row["signer_split"] == split and int(row["gloss_rank"]) < 100
        ]


def percent(hits: Sequence[bool]) -> str:
    """A share, with its standard error."""
    share = sum(hits) / len(hits)
    return f"{100 * share:.1f} ± {100 * math.sqrt(share * (1 - share) / len(hits)):.1f}%"
