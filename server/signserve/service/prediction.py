"""From one clip to its one sign."""

from typing import IO, Literal

from signserve.keypoints.sign import NoSignError, find_sign
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.runtime.steps import Steps
from signserve.schemas import Options, Prediction
from signserve.service.reader import TrackReader
from signserve.service.stopwatch import Stopwatch


def predict_clip(
    reader: TrackReader, model: SignModel, scorer: Scorer, file: IO[bytes], options: Options, stopwatch: Stopwatch
) -> Steps[Prediction]:
    name = model.manifest.name
    track = yield from reader.reading(file, options.mirrored, stopwatch)
    try:
        with stopwatch("recognize"):
            sign = find_sign(track)
            answer = yield from model.recognise((sign, scorer, options.early_exit))
    except NoSignError as error:
        reason: Literal["no_person", "no_hands"] = "no_person" if error.code == "no_person" else "no_hands"
        return Prediction(gloss=None, reason=reason, model=name, timings_ms=stopwatch.milliseconds())
    best = answer.best(options.top_k)
    threshold = scorer.calibration.clip_min_confidence if options.min_confidence is None else options.min_confidence
    accepted = best[0].confidence >= threshold
    return Prediction(
        gloss=best[0].gloss if accepted else None,
        also=best[0].also if accepted else [],
        reason=None if accepted else "unsure",
        predictions=best,
        model=name,
        exit_layer=answer.exit_layer,
        start_ms=sign.start_ms,
        end_ms=sign.end_ms,
        timings_ms=stopwatch.milliseconds(),
    )
