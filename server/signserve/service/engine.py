"""The whole pipeline for one clip."""

from typing import IO, Literal

from signserve.keypoints.sign import NoSignError, find_sign
from signserve.runtime.steps import Steps, finish
from signserve.schemas import Options, Prediction, guesses
from signserve.service.catalogue import Catalogue
from signserve.service.reader import TrackReader
from signserve.service.settings import Settings
from signserve.service.stopwatch import Stopwatch


class Engine:
    """Safe to use from any thread."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.reader = TrackReader(settings)
        self.catalogue = Catalogue(settings, self.reader.provider.for_models)

    def predict(self, file: IO[bytes], options: Options) -> Prediction:
        return finish(self.predicting(file, options, Stopwatch()))

    def predicting(self, file: IO[bytes], options: Options, stopwatch: Stopwatch) -> Steps[Prediction]:
        model = self.catalogue.model(options.model)
        scorer, name = self.catalogue.scorer(model, options.vocabulary), model.manifest.name
        track = yield from self.reader.reading(file, options.mirrored, stopwatch)
        try:
            with stopwatch("recognize"):
                sign = find_sign(track)
                answer = yield from self.catalogue.calls[model].recognise((sign, scorer, options.early_exit))
        except NoSignError as error:
            reason: Literal["no_person", "no_hands"] = "no_person" if error.code == "no_person" else "no_hands"
            return Prediction(gloss=None, reason=reason, model=name, timings_ms=stopwatch.milliseconds())
        best = answer.best(options.top_k)
        least = scorer.calibration.clip_min_confidence if options.min_confidence is None else options.min_confidence
        sure = best[0][1] >= least
        return Prediction(
            gloss=best[0][0] if sure else None,
            reason=None if sure else "unsure",
            predictions=guesses(best),
            model=name,
            exit_layer=answer.exit_layer,
            start_ms=sign.start_ms,
            end_ms=sign.end_ms,
            timings_ms=stopwatch.milliseconds(),
        )
