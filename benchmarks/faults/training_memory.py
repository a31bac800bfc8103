"""The peak memory of `signserve train` on made-up clips in Kaggle's layout. Exits with 1 if it grows too much."""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from pyarrow import parquet

from benchmarks.commands import signserve
from signserve.keypoints.track import Floats

SIGNS = 250
SIGNERS = 21
FRAMES = 30
MAX_RATIO = 1.5
BODY = {2: (0.54, 0.3), 5: (0.46, 0.3), 9: (0.53, 0.37), 10: (0.47, 0.37), 11: (0.7, 0.5), 12: (0.3, 0.5)}
POINTS = [*(("pose", number) for number in BODY), *(("right_hand", number) for number in range(21))]


def made_up_sign(rng: Generator) -> Floats:
    """(frames, points, 2): one hand, of any shape, along a line."""
    shape = np.concatenate([[(0, 0)], rng.normal((0, -0.015), 0.012, (5, 4, 2)).cumsum(1).reshape(20, 2)])
    start, end = rng.uniform(0.3, 0.6, (2, 1, 2))
    path = np.linspace(start, end, FRAMES)
    return np.concatenate([np.tile(list(BODY.values()), (FRAMES, 1, 1)), shape + path], 1)


def write_clips(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    signs = [made_up_sign(rng) for _ in range(SIGNS)]
    parts, numbers = zip(*POINTS * FRAMES, strict=True)
    rows = pa.table({"frame": np.arange(FRAMES).repeat(len(POINTS)), "type": parts, "landmark_index": numbers})
    with (folder / "train.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "participant_id", "sequence_id", "sign"])
        for n in range(count):
            signer = rng.integers(SIGNERS)
            name = f"train_landmark_files/{signer}/{n}.parquet"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            x, y = rng.normal(signs[n % SIGNS], 0.003).reshape(-1, 2).T.astype(np.float32)
            parquet.write_table(rows.append_column("x", [x]).append_column("y", [y]), folder / name)
            table.writerow([name, signer, n, f"sign {n % SIGNS}"])


def peak_mb(count: int, changes: list[str]) -> float:
    """From reading the clips to the bundle and the report."""
    with tempfile.TemporaryDirectory() as folder:
        write_clips(Path(folder), count)
        cost = signserve("train", folder, f"--out={folder}/run", "--recipe=kaggle", *(f"--set={c}" for c in changes))
    print(f"{count:,} clips: {cost.peak_mb:,.0f} MB, {cost.cpu_s:,.0f} s of CPU", flush=True)
    return cost.peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--set", action="append", default=["training.epochs=1"], help="changes the recipe")
    options = parser.parse_args()
    few, many = (peak_mb(count, options.set) for count in options.clips)
    print(f"{many / few:.2f} times the memory")
    sys.exit(many / few > MAX_RATIO)


if __name__ == "__main__":
    main()
