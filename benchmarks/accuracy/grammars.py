"""How often a grammar's match is right, and whether its confidence says so.

    python -m benchmarks.accuracy.grammars DATA    # prints the weights for `confidence.py`

Each made-up phrase meets a made-up grammar of some size, which has it or not. Half of the grammars also have near
misses: phrases with a word more or fewer, or with another word, which now and then looks alike. Talk meets the same
grammars. Phrases that a grammar lacks are tried often, and then weighed as one in ten.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from benchmarks.accuracy.phrases import STYLES, PhraseMaker, Trial
from benchmarks.figures import Table, percent, share
from benchmarks.run import Run
from signserve.bundles.bundle import DEFAULT_MODEL
from signserve.captioning.grammar.compiler import compile_grammar
from signserve.captioning.matching.confidence import MIN_CONFIDENCE, WEIGHTS, Features, confidences, features
from signserve.captioning.matching.matcher import Matcher
from signserve.grammars import Grammar
from signserve.recognition.registry import ModelRegistry
from signserve.recognition.scorer import Scorer
from signserve.runtime.network import CPU
from signserve.runtime.steps import run_steps
from signserve.schemas import Options

_TRIALS = 1200
_PHRASES = (3, 10, 50, 300, 1000)
_NAMES = (10, 100, 1000)
_LISTED_SHARE, _ASSUMED_LISTED_SHARE = 0.7, 0.9
_ALIKE_SHARE = 0.15
_FREE_SHARE = 0.2  # of the spelled words, which meet `{spelled}` and no list
_NUMBER_SHARE = 0.25  # of the grammars, which also expect a number somewhere
_BANDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.01)


@dataclass(frozen=True)
class Case:
    """A trial's candidates, and which of them are what was signed."""

    style: str
    is_listed: bool
    has_near_misses: bool
    rows: list[Features] = field(default_factory=list)
    limits: list[float] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)

    @property
    def weight(self) -> float:
        if self.is_listed or self.style == "talk":
            return 1
        return (1 / _ASSUMED_LISTED_SHARE - 1) / (1 / _LISTED_SHARE - 1)


def made_up_grammar(maker: PhraseMaker, trial: Trial, case: Case, rng: Generator) -> Grammar:
    def some(count: int, words: list[str] = maker.glosses) -> list[str]:
        return [words[n] for n in rng.choice(len(words), count, replace=False)]

    def instead(word: str) -> list[str]:
        return some(1, maker.alike[word] if rng.random() < _ALIKE_SHARE else maker.glosses)

    signs, spelled = trial.signs, trial.words[len(trial.signs) :]
    if trial.style == "word":
        words = [*some(int(case.has_near_misses), maker.alike[signs[0]]), *some(rng.choice([1, 1, 4, 9]))]
        return Grammar(phrases=[word for word in words if word not in signs] + signs * case.is_listed)
    is_free = case.is_listed and rng.random() < _FREE_SHARE
    slot = ["{number}" if trial.style == "number" else "{spelled}" if is_free else "{name}"] * len(spelled)
    own = signs + slot
    phrases = [some(rng.choice([1, 2, 2, 3, 3, 3, 4])) for _ in range(rng.choice(_PHRASES))]
    if signs and case.has_near_misses:
        places = rng.integers(len(signs), size=rng.choice([1, 2, 10]))
        more = f"({'|'.join(some(rng.choice([1, 4, 20])))})"
        phrases += [[*own[:n], *instead(own[n]), *own[n + 1 :]] for n in places]
        phrases += [each for each in (own[1:], own[:-1], [more, *own]) if rng.random() < 0.3] + [[*own, more]]
    if spelled or rng.random() < 0.3:
        phrases += [[*some(count), "{name}"] for count in range(3)]
    if rng.random() < _NUMBER_SHARE:
        phrases += [[*some(count), "{number}"] for count in range(int(rng.integers(2)), 3)]
    if trial.style == "number" and rng.random() < 0.5:
        own = trial.words  # a number that is written out, among some others
        phrases = [[maker.number() if word == "{number}" else word for word in each] for each in phrases]
        phrases += [[*signs, maker.number()] for _ in range(10 * case.has_near_misses)]
    if trial.style in ("spelled", "talk") and rng.random() < (0.5 if spelled else 0.1):
        phrases = [["{name}"]]
    phrases = [each for each in phrases if each != own] + [own] * (case.is_listed or slot == ["{name}"])
    names = [each for each in some(rng.choice(_NAMES), maker.names) if each not in spelled]
    names += spelled * (case.is_listed and slot == ["{name}"])
    return Grammar(phrases=[" ".join(each) for each in phrases if each], lists={"name": names})


def try_out(models: ModelRegistry, scorer: Scorer, trial: Trial, grammar: Grammar, case: Case) -> Case:
    model = models.get()
    compiled = run_steps(compile_grammar(grammar, model, scorer))
    speller = models.speller if compiled.characters else None
    matcher = Matcher(compiled, model if compiled.signs else None, scorer, speller, Options(), one_phrase=True)
    for frame in trial.track.frames():
        run_steps(matcher.push(frame))
    if (search := matcher.search) is None:
        return case
    run_steps(matcher.flush())
    candidates = run_steps(matcher.candidates(search))
    same = {word: {each for words in scorer.words if word in words for each in words} for word in trial.words}
    right = [
        len(words := candidate.reading.words) == len(trial.words)
        and all(got.text == word or got.text in same[word] for got, word in zip(words, trial.words, strict=True))
        for candidate in candidates
    ]
    rows = [features(search, each) for each in candidates]
    return replace(case, rows=rows, limits=[each.limit for each in candidates], right=right)


def collect(data: Path, split: str, count: int) -> list[Case]:
    models = ModelRegistry([DEFAULT_MODEL], CPU)
    rng = np.random.default_rng(0)
    model = models.for_single_signs()
    scorer = model.scorer(model.manifest.glosses)
    maker = PhraseMaker(data, split, model, rng)
    trials = maker.phrases(count)
    talk = maker.talk()
    cases = []
    for trial in [*trials, *(talk[n % len(talk)] for n in range(count // 8))]:
        is_listed = bool(trial.words) and rng.random() < _LISTED_SHARE
        case = Case(trial.style, is_listed, has_near_misses=rng.random() < 0.5)
        cases.append(try_out(models, scorer, trial, made_up_grammar(maker, trial, case, rng), case))
    return cases


def fit(cases: list[Case]) -> np.ndarray:
    """By maximum likelihood. A case with no right candidate is one of "none"."""
    cases = [case for case in cases if case.rows]
    rows = torch.zeros(
        len(cases), 1 + max(len(case.rows) for case in cases), len(cases[0].rows[0]), dtype=torch.float64
    )
    absent, wrong = torch.full((2, *rows.shape[:2]), -1e4)
    for n, case in enumerate(cases):
        rows[n, 1 : 1 + len(case.rows)] = torch.tensor(case.rows)
        absent[n, : 1 + len(case.rows)] = 0
        wrong[n, np.flatnonzero([not any(case.right), *case.right])] = 0
    weights = torch.zeros(rows.shape[-1], dtype=torch.float64, requires_grad=True)
    counts = torch.tensor([case.weight for case in cases], dtype=torch.float64)
    optimiser = torch.optim.LBFGS([weights], max_iter=500, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = rows @ weights + absent
        value: torch.Tensor = (
            counts @ (logits.logsumexp(1) - (logits + wrong).logsumexp(1)) + 0.02 * weights.square().sum()
        )
        torch.autograd.backward(value)
        return value

    optimiser.step(loss)
    return np.asarray(weights.detach().numpy().round(2))


def tables(cases: list[Case], weights: Sequence[float]) -> Iterator[Table]:
    outcomes = defaultdict(list)
    best = []
    for case in cases:
        found = confidences(case.rows, case.limits, list(weights))
        confidence, is_right = (found.max(), case.right[found.argmax()]) if case.rows else (0, False)
        best.append((confidence, is_right, case.weight))
        is_match = confidence >= MIN_CONFIDENCE
        kind = "listed" if case.is_listed else "near" if case.has_near_misses else "other"
        for style in (case.style, *["all"] * (case.style != "talk")):
            outcomes[style, kind].append((is_match and is_right, is_match and not is_right, is_right))
    listed = Table("listed_phrases", ["A listed phrase", "Trials", "Right", "Wrong", "First alternative is right"])
    for style, name in (STYLES | {"all": "All"}).items():
        own = outcomes[style, "listed"]
        listed.add(name, len(own), *map(share, zip(*own, strict=True)))
    unlisted = Table("unlisted_phrases", ["Not a listed phrase", "Trials", "Gets a match"])
    for name, own in (
        ("A phrase that is unlike the listed ones", outcomes["all", "other"]),
        ("A phrase that is one sign from a listed one", outcomes["all", "near"]),
        ("Eight seconds of talk", outcomes["talk", "other"] + outcomes["talk", "near"]),
    ):
        unlisted.add(name, len(own), share(wrong for _, wrong, _ in own))
    bands = Table("match_confidence", ["Confidence", "Trials", "Mean confidence", "Right"])
    rows = np.array(best, float)
    for low, high in pairwise(_BANDS):
        if len(band := rows[(low <= rows[:, 0]) & (rows[:, 0] < high)]):
            mean, right = np.average(band[:, 0], 0, band[:, 2]), percent((hit * w, w) for _, hit, w in band)
            bands.add(f"{low:g} to {min(high, 1):g}", len(band), f"{mean:.2f}", right)
    yield from (listed, unlisted, bands)


def measure(run: Run) -> Iterator[Table]:
    return tables(collect(run.data, run.split, _TRIALS), WEIGHTS)


def main() -> None:
    parser = argparse.ArgumentParser(description="Fits the weights of a match's confidence on the validation people.")
    parser.add_argument("data", type=Path, help="as for `python -m benchmarks`")
    cases = collect(parser.parse_args().data, "val", 2 * _TRIALS)
    weights = fit(cases).tolist()
    print(*(table.markdown() for table in tables(cases, weights)), f"WEIGHTS = {Features(*weights)}", sep="\n\n")


if __name__ == "__main__":
    main()
