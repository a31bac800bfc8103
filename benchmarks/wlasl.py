"""The arguments, the clips and the server that the benchmarks share."""

import argparse
import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from signserve.bench.server import own_server
from signserve.protocol import stream_url


def arguments(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("data", type=Path, help="the WLASL folder, with clips.csv, keypoints.parquet and videos/")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--model", default="asl")
    return parser


def videos(data: Path, split: str) -> list[tuple[Path, str]]:
    """Of WLASL100, each with its gloss."""
    with (data / "clips.csv").open(encoding="utf-8", newline="") as file:
        return [
            (data / "videos" / f"{row['clip']}.mp4", row["gloss"])
            for row in csv.DictReader(file)
            if row["has_video"] == "True" and row["signer_split"] == split and int(row["gloss_rank"]) < 100
        ]


@dataclass(frozen=True)
class Server:
    url: str
    http: httpx.Client
    process: psutil.Process

    @property
    def stream_url(self) -> str:
        return f"{stream_url(self.url)}?vocabulary=wlasl100"

    def memory_mb(self) -> float:
        return float(self.process.memory_info().rss / 1e6)

    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

    def metric(self, series: str) -> float:
        lines = self.http.get("/metrics").text.splitlines()
        return sum(float(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(series))


@contextmanager
def running_server(model: str, *flags: str, module: str = "signserve") -> Iterator[Server]:
    """On a data folder of its own, unless `flags` name one. Its warnings and errors go to standard output."""
    with (
        own_server(f"--model={model}", *flags, module=module) as (url, pid),
        httpx.Client(base_url=url, timeout=120, trust_env=False) as http,
    ):
        yield Server(url, http, psutil.Process(pid))
