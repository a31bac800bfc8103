"""A server's CPU time on live keypoint streams with a grammar, against open captions of the same streams.

Each stream has phrases of real signs, a quarter of them with a spelled name, and a rest after each. The grammar has
those among its 1,000 phrases and 1,000 names, or among ten times as many. The contenders take each round in turn.
"""

import argparse
import asyncio
import json
from collections import Counter, defaultdict
from pathlib import Path
from string import ascii_uppercase

import numpy as np
from numpy.random import Generator

from benchmarks.accuracy.phrases import FPS, STYLES, PhraseMaker, Trial
from benchmarks.speed.keypoint_streams import Stream, play_all
from benchmarks.wlasl import running_server
from signserve.bundles.bundle import DEFAULT_MODEL
from signserve.protocol import stream_url
from signserve.recognition.registry import ModelRegistry
from signserve.runtime.network import CPU

_PHRASES_A_STREAM = 4
_REST_FRAMES = FPS
_PEER = "open captions, all signs"


def configure_message(maker: PhraseMaker, trials: list[Trial], size: int, rng: Generator) -> str:
    """A tenth of the made-up phrases end in a name."""
    phrases = {" ".join(trial.signs + ["{name}"] * (trial.signs != trial.words)) for trial in trials}
    names = {word for trial in trials for word in trial.words[len(trial.signs) :]}
    while len(phrases) < size:
        phrases.add(" ".join([*rng.choice(maker.glosses, rng.integers(1, 5)), *["{name}"] * (rng.random() < 0.1)]))
    while len(names) < size:
        names.add("".join(rng.choice(list(ascii_uppercase), rng.integers(3, 9))))
    return json.dumps({"type": "configure", "grammar": {"phrases": sorted(phrases), "lists": {"name": sorted(names)}}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="as for benchmarks.accuracy.grammars")
    parser.add_argument("--streams", type=int, default=8, help="at once")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    maker = PhraseMaker(options.data, "test", ModelRegistry([DEFAULT_MODEL], CPU).for_single_signs(), rng)
    trials = [
        maker.phrase(STYLES[n % len(STYLES)]) for n in range(options.streams * options.rounds * _PHRASES_A_STREAM)
    ]
    streams = []
    for start in range(0, len(trials), _PHRASES_A_STREAM):
        parts = [list(trial.track.frames()) for trial in trials[start : start + _PHRASES_A_STREAM]]
        streams.append(Stream([], [frame for part in parts for frame in part + part[-1:] * _REST_FRAMES]))
    contenders = {
        _PEER: ("", None),
        "open captions, spelling=auto": ("?spelling=auto", None),
        "1,000 phrases and names": ("", configure_message(maker, trials, 1000, rng)),
        "10,000 phrases and names": ("", configure_message(maker, trials, 10_000, rng)),
    }
    cpu_s = defaultdict[str, float](float)
    answers = Counter[str]()
    with running_server(DEFAULT_MODEL) as server:
        for playing in (streams[n :: options.rounds] for n in range(options.rounds)):
            messages = [stream.messages(packed=True) for stream in playing]
            for name, (query, first) in contenders.items():
                before_s = server.cpu_seconds()
                heard = asyncio.run(play_all(stream_url(server.url) + query, messages, first))
                cpu_s[name] += server.cpu_seconds() - before_s
                answers[name] += sum(map(len, heard))
    seconds = sum(len(stream.frames) for stream in streams) / FPS
    print(f"{len(trials)} phrases in {seconds:.0f} s. The times include sending and compiling the grammar.")
    for name in contenders:
        cost = f"{1000 * cpu_s[name] / seconds:.1f} ms of CPU a second, {cpu_s[name] / cpu_s[_PEER]:.2f}×"
        print(f"{name}: {cost}; {answers[name]} captions or matches")


if __name__ == "__main__":
    main()
