"""The whole pipeline for one clip."""

from collections.abc import Callable
from typing import IO, Literal

from signserve.keypoints.sign import NoSignError, find_sign
from signserve.service.catalogue import Catalogue
from signserve.service.reader import TrackReader
from signserve.service.schemas import Options, Prediction, guesses
from signserve.service.settings import Settings
from signserve.service.stopwatch import Stopwatch


class Engine:
    """Safe to use from any thread. `on_run` is told the name and batch size of each tracker network that runs."""

    def __init__(self, settings: Settings, on_run: Callable[[str, int], None] | None = None) -> None:
        self.settings = settings
        self.reader = TrackReader(settings, on_run)
        self.catalogue = Catalogue(settings, self.reader.provider.name)

    def predict(self, file: IO[bytes], options: Options, stopwatch: Stopwatch | None = None) -> Prediction:
        stopwatch = stopwatch or Stopwatch()
        model = self.catalogue.model(options.model)
        scorer, name = self.catalogue.scorer(model, options.vocabulary), model.manifest.name
        track = self.reader.read(file, options.mirrored, stopwatch)
        try:
            with stopwatch("recognize"):
                sign = find_sign(track)
                (answer,) = model.recognise(model.prepare([sign]), scorer, options.early_exit)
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
