"""Runs every benchmark, and writes docs/results.md and the tables that other pages repeat from it.

A run that is cut short goes on from the last benchmark that it finished.
"""

import argparse
from pathlib import Path

from benchmarks.run import Run
from benchmarks.suite import ALONE, SHARING, measure, measure_all
from signserve.bundles.bundle import DEFAULT_MODEL


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that has wlasl/, home/ and the other data sets")
    parser.add_argument("--work", type=Path, default=Path("runs/results"), help="for trainings and finished tables")
    names = sorted(f"{SHARING} {ALONE}".split())
    parser.add_argument("--only", nargs="+", choices=names, metavar="NAME", help=f"print these: {', '.join(names)}")
    parser.add_argument("--split", choices=["val", "test"], default="test", help="with --only")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="with --only")
    options = parser.parse_args()
    if not options.only and (options.split, options.model) != ("test", DEFAULT_MODEL):
        parser.error("The results page is of the shipped model and the test people. Add --only.")
    options.work.mkdir(parents=True, exist_ok=True)
    run = Run(options.data.resolve(), options.work.resolve(), options.split, options.model)
    if not options.only:
        measure_all(run)
    for name in options.only or ():
        print(*(table.markdown() for table in measure(name, run)), sep="\n\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
