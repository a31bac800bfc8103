"""A server's CPU time on live keypoint streams with a grammar, against open captions of the same streams.

Each stream has phrases of real signs, a quarter of them with a spelled name, and a rest after each. The grammar has
those among its 1,000 phrases and 1,000 names, or among ten times as many. The contenders take each round in turn.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterator
from string import ascii_uppercase

import numpy as np
from numpy.random import Generator

from benchmarks.accuracy.phrases import FPS, PhraseMaker, Trial
from benchmarks.figures import Table, ratio
from benchmarks.run import Run
from benchmarks.speed.keypoint_streams import Stream, play_all, seconds_of
from benchmarks.wlasl import running_server
from signserve.protocol import stream_url
from signserve.recognition.registry import ModelRegistry
from signserve.runtime.network import CPU

_STREAMS, _ROUNDS, _PHRASES_A_STREAM = 8, 3, 3
_REST_FRAMES = FPS
_PEER = "Open captions, with all signs"


def configure_message(maker: PhraseMaker, trials: list[Trial], size: int, rng: Generator) -> str:
    """A tenth of the made-up phrases end in a name."""
    phrases = {" ".join(trial.signs + ["{name}"] * (trial.signs != trial.words)) for trial in trials}
    names = {word for trial in trials for word in trial.words[len(trial.signs) :]}
    while len(phrases) < size:
        phrases.add(" ".join([*rng.choice(maker.glosses, rng.integers(1, 5)), *["{name}"] * (rng.random() < 0.1)]))
    while len(names) < size:
        names.add("".join(rng.choice(list(ascii_uppercase), rng.integers(3, 9))))
    return json.dumps({"type": "configure", "grammar": {"phrases": sorted(phrases), "lists": {"name": sorted(names)}}})


def measure(run: Run) -> Iterator[Table]:
    rng = np.random.default_rng(0)
    maker = PhraseMaker(run.data, run.split, ModelRegistry([run.model], CPU).for_single_signs(), rng)
    trials = maker.phrases(_STREAMS * _ROUNDS * _PHRASES_A_STREAM)
    streams = []
    for start in range(0, len(trials), _PHRASES_A_STREAM):
        parts = [list(trial.track.frames()) for trial in trials[start : start + _PHRASES_A_STREAM]]
        streams.append(Stream([frame for part in parts for frame in part + part[-1:] * _REST_FRAMES]))
    contenders = {
        _PEER: ("", None),
        "Open captions, with `spelling=auto`": ("?spelling=auto", None),
        "1,000 phrases and 1,000 names": ("", configure_message(maker, trials, 1000, rng)),
        "10,000 phrases and 10,000 names": ("", configure_message(maker, trials, 10_000, rng)),
    }
    rounds = [streams[n::_ROUNDS] for n in range(_ROUNDS)]
    cpu_ms = defaultdict[str, list[float]](list)
    with running_server(run.model) as server:
        for playing in rounds:
            messages = [stream.messages(packed=True) for stream in playing]
            for name, (query, first) in contenders.items():
                before_s = server.cpu_seconds()
                asyncio.run(play_all(stream_url(server.url) + query, messages, first))
                cpu_ms[name].append(1000 * (server.cpu_seconds() - before_s))
    table = Table("grammar_cost", ["Setting", "CPU ms a second", "Against open captions"])
    for name, each in cpu_ms.items():
        against = "1×" if name == _PEER else ratio(zip(each, cpu_ms[_PEER], strict=True), "×")
        table.add(name, ratio(zip(each, map(seconds_of, rounds), strict=True)), against)
    yield table
