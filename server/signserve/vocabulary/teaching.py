"""Checks a new example before it is stored."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from signserve.inputs.reader import TrackReader
from signserve.keypoints.sign import find_sign
from signserve.keypoints.skeleton import KNUCKLES
from signserve.keypoints.track import Floats, Track
from signserve.recognition.sign_model import SignModel
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import ExampleOptions, InputOptions, Notice
from signserve.vocabulary.glosses import GlossIndex, clean_gloss
from signserve.vocabulary.layout import Example
from signserve.vocabulary.snapshots import Snapshot

_MIN_SIGN_MS = 250
_MIN_HANDS_SEEN = 0.6  # of a sign's time
_BYTES_A_STEP = 1 << 20


@dataclass(frozen=True)
class ReviewedExample:
    """`digest` is the same when the same upload, or the same stretch of a stream, comes again."""

    example: Example
    digest: str
    warnings: list[Notice]


def reviewed_upload(
    reader: TrackReader, model: SignModel, vocabulary: Snapshot, file: IO[bytes], options: ExampleOptions
) -> Steps[ReviewedExample]:
    """Raises if the file shows no sign."""
    gloss = _gloss_for(model, vocabulary, options.gloss)
    start = file.tell()
    clip = yield from reader.reading(file, options, Stopwatch())
    digest = hashlib.sha256(options.model_dump_json(include=set(InputOptions.model_fields)).encode())
    file.seek(start)
    while piece := file.read(_BYTES_A_STEP):
        digest.update(piece)
        yield None
    return _reviewed(model, vocabulary, Example(gloss, clip.track), digest.hexdigest(), clip.warnings)


def reviewed_track(model: SignModel, vocabulary: Snapshot, track: Track, gloss: str) -> ReviewedExample:
    """Raises if it shows no sign."""
    example = Example(_gloss_for(model, vocabulary, gloss), track)
    return _reviewed(model, vocabulary, example, hashlib.sha256(track.points.tobytes()).hexdigest())


def _gloss_for(model: SignModel, vocabulary: Snapshot, text: str) -> str:
    """As the vocabulary writes it, if it has that sign."""
    gloss = clean_gloss(text)
    if not model.can_be_taught:
        raise model.cannot_teach()
    return GlossIndex(vocabulary.glosses).get(gloss) or gloss


def _reviewed(
    model: SignModel, vocabulary: Snapshot, example: Example, digest: str, more: Sequence[Notice] = ()
) -> ReviewedExample:
    sign = find_sign(example.track)
    warnings = []
    seen = np.isfinite(sign.skeletons[:, KNUCKLES, 0]).any(1)
    if seen.mean() < _MIN_HANDS_SEEN or sign.end_ms - sign.start_ms < _MIN_SIGN_MS:
        message = "The hands are hardly seen in this example. Retake it with more light, and the hands in the picture."
        warnings.append(Notice(code="few_hands", message=message))
    if rival := _too_alike(model, vocabulary, example.gloss, model.embed([sign])[0]):
        message = f"This example is very like {rival!r}, and the two may be confused."
        warnings.append(Notice(code="too_alike", message=message))
    return ReviewedExample(example, digest, [*warnings, *more])


def _too_alike(model: SignModel, vocabulary: Snapshot, gloss: str, embedding: Floats) -> str | None:
    """Another sign of the vocabulary that is as near to the example as one sign's examples are to each other."""
    manifest = model.manifest
    chosen = set(vocabulary.chosen)
    cosines = [(float(other.embedding @ embedding), other.gloss) for other in vocabulary.examples.values()]
    words = manifest.words()
    for number, cosine in zip(manifest.classes, model.recogniser.cosines(embedding[None])[0].tolist(), strict=True):
        if number is not None and gloss not in words[number]:
            cosines += [(cosine, word) for word in words[number] if word in chosen][:1]
    cosine, rival = max((pair for pair in cosines if pair[1] != gloss), default=(-1.0, None))
    return rival if cosine >= manifest.teaching.too_alike else None
