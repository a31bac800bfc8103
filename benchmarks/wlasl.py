"""The arguments, the clips and the server that the benchmarks share."""

import argparse
import csv
import math
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx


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


@contextmanager
def running_server(model: str) -> Iterator[httpx.Client]:
    command = [sys.executable, "-m", "signserve", "serve", "--port", "0", "--device", "cpu", "--model", model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.split()[1] for line in server.stderr or () if line.startswith("Open "))
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as http:
                yield http
        finally:
            server.terminate()
