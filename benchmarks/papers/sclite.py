"""Scores a hypothesis file against a reference file, both in NIST's formats, for comparison with sclite."""

import argparse
from pathlib import Path

from signserve_training.evaluation.wer import score_files

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stm", type=Path)
    parser.add_argument("ctm", type=Path)
    print(score_files(**vars(parser.parse_args())))
