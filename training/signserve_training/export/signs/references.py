"""Each class's reference: an average of its training signers, and how far they differ. One person is never shown."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from signserve.keypoints.sign import NoSignError, find_sign
from signserve.keypoints.track import Floats
from signserve.practice.alignment import align, right_handed, sampled
from signserve.practice.animation import performed
from signserve.practice.references import Reference
from signserve.practice.traits import measure
from signserve.recognition.sign_model import SignModel
from signserve_training.data.lazy_signs import in_batches
from signserve_training.data.samples import Sample
from signserve_training.data.sign_corpus import Corpus
from signserve_training.export.averaging import average_sign
from signserve_training.export.signs.phonology_notes import with_notes
from signserve_training.grouping import grouped
from signserve_training.recipe import Data

_MAX_MEASURED = 60
_MAX_COMPARED = 12
_MAX_AVERAGED = 5  # more would blur the differences in timing
_TIMINGS_TRIED = 3


@dataclass(frozen=True)
class _Attempt:
    """`cosines` are to its sign's classes, by their numbers, and `nearest` is the class with the highest."""

    sample: Sample
    signer: Hashable
    cosines: dict[int, float]
    nearest: int


def fit_references(model: SignModel, corpus: Corpus, options: Data) -> dict[int, Reference]:
    """By class. One has none if too few known signers made its sign, or if their average is no longer that sign."""
    min_signers = {source.name: source.min_signers or options.min_signers for source in options.mix}
    references: dict[int, Reference] = {}
    for attempts in _attempts_by_sign(model, corpus):
        needed = max(min_signers.get(attempt.sample.clip.dataset, options.min_signers) for attempt in attempts)
        signers = {n: {a.signer for a in attempts if a.nearest == n} for n in sorted({a.nearest for a in attempts})}
        for number in sorted(signers, key=lambda number: -len(signers[number])):
            if len(signers[number]) < needed and not references.keys().isdisjoint(signers):
                break
            members = _members(attempts, number, needed)
            if members and (reference := _reference(model, number, members)):
                references[number] = with_notes(reference, model.words_of(number), corpus.phonology)
    return references


def _attempts_by_sign(model: SignModel, corpus: Corpus) -> list[list[_Attempt]]:
    classes = grouped(range(len(model.manifest.classes)), model.manifest.classes.__getitem__)
    signs = {sign: number for number, sign in enumerate(corpus.classes)}
    attempts = defaultdict(list)
    for batch in in_batches(sample for sample in corpus.split("train") if sample.clip.signer):
        for sample, row in zip(batch, model.recogniser.cosines(model.embed([s.sign for s in batch])), strict=True):
            sign = signs[corpus.sign_of(sample.clip)]
            cosines = {number: float(row[number]) for number in classes[sign]}
            attempts[sign].append(_Attempt(sample, sample.clip.person, cosines, max(cosines, key=cosines.__getitem__)))
    return list(attempts.values())


def _members(attempts: Sequence[_Attempt], number: int, min_signers: int) -> list[_Attempt]:
    """The class's own, and as many of its sign's others as make up the signers. The signers take turns."""
    by_signer: dict[Hashable, list[_Attempt]] = {}
    for attempt in sorted(attempts, key=lambda attempt: (attempt.nearest != number, -attempt.cosines[number])):
        if attempt.nearest == number or (len(by_signer) < min_signers and attempt.signer not in by_signer):
            by_signer.setdefault(attempt.signer, []).append(attempt)
    if len(by_signer) < min_signers:
        return []
    turns = range(max(map(len, by_signer.values())))
    return [own[turn] for turn in turns for own in by_signer.values() if turn < len(own)][:_MAX_MEASURED]


def _reference(model: SignModel, number: int, members: Sequence[_Attempt]) -> Reference | None:
    """Of the averages about a few of the most typical members, the one that the model knows best."""
    skeletons = [sampled(right_handed(member.sample.sign)) for member in members]
    signers = len({member.signer for member in members})
    compared = skeletons[: min(signers, _MAX_COMPARED) if signers > 2 else _MAX_COMPARED // 2]
    durations = np.array([member.sample.sign.end_ms - member.sample.sign.start_ms for member in members])
    costs = np.array([[align(one, other)[1] for other in compared] for one in compared])
    count = len(compared) if signers <= 2 else min(max(3, round(0.6 * len(compared))), _MAX_AVERAGED)
    candidates = []
    for timing in np.argsort(costs.sum(1))[:_TIMINGS_TRIED]:
        chosen = np.argsort(costs[timing])[:count]
        average = average_sign([compared[each] for each in chosen], compared[timing])
        duration_ms = float(np.median(durations[chosen]))
        candidates.append((_cosine(model, number, average, duration_ms), average, duration_ms))
    cosine, average, duration_ms = max(candidates, key=lambda candidate: candidate[0])
    if cosine < model.manifest.teaching.same_sign:
        return None
    return Reference.of(average, duration_ms, signers, list(map(measure, skeletons)))


def _cosine(model: SignModel, number: int, skeletons: Floats, duration_ms: float) -> float:
    try:
        return float(model.recogniser.cosines(model.embed([find_sign(performed(skeletons, duration_ms))]))[0, number])
    except NoSignError:
        return -1
