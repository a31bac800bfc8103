"""From frames to captions, with either kind of model. Streams and recordings both come through here."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.sign import Sign
from signserve.keypoints.track import Floats, Keypoints, unmirror
from signserve.media.frame import Frame, Pacer
from signserve.recognition.captioner import Captioner
from signserve.recognition.captions import Events
from signserve.recognition.ctc_captioner import CtcCaptioner
from signserve.recognition.recogniser import Answer, Recogniser
from signserve.recognition.scorer import Scorer
from signserve.runtime.steps import Steps
from signserve.schemas import Options
from signserve.service.catalogue import Catalogue
from signserve.service.engine import Engine
from signserve.service.stopwatch import Stopwatch
from signserve.tracking.effort import FULL, SPARING
from signserve.tracking.extractors import Extractor
from signserve.tracking.tracker import FPS

_KEYPOINT_FPS = 30
_THRIFT = 1.5


class Captioning:
    """`fps` is the rate of pictures worth having. `keypoints` are the latest, unless the model takes pictures."""

    def __init__(self, engine: Engine, options: Options) -> None:
        self._engine, self._mirrored = engine, options.mirrored
        self.model = model = engine.catalogue.any_model(options.model)
        self.fps: float = FPS
        self._captioner: Captioner | CtcCaptioner
        if isinstance(model, Recogniser):
            self._captioner = _sign_captioner(engine.catalogue, model, options)
        else:
            self.fps = max(model.manifest.fps, 10) if model.manifest.input == "rgb" else FPS
            self._captioner = CtcCaptioner(
                model,
                engine.catalogue.glosses(model, options.vocabulary),
                options.min_confidence or 0,
                early_exit=options.early_exit != "off",
                alternatives=options.top_k,
            )
        self._extractor: Extractor | None = None
        self._pacer, self._effort = Pacer(_KEYPOINT_FPS), FULL
        self.keypoints: Keypoints | None = None

    def economise(self, share: float) -> None:
        """At this share of `fps`, signs are looked for less often too: for keypoints, that is nearly all the work."""
        self._effort = FULL if share >= 0.5 else SPARING
        if isinstance(self._captioner, Captioner):
            self._captioner.thrift = 1 / share**_THRIFT

    def push(self, frame: Frame | Keypoints, stopwatch: Stopwatch) -> Steps[Events | None]:
        """None for keypoints that come faster than is of use."""
        captioner = self._captioner
        if isinstance(captioner, CtcCaptioner) and self.model.manifest.input == "rgb":
            if isinstance(frame, Keypoints):
                raise SignserveError(
                    "needs_pictures", f"The model {self.model.manifest.name} takes pictures, not keypoints."
                )
            with stopwatch("recognize"):
                return captioner.push(replace(frame, pixels=np.fliplr(frame.pixels)) if self._mirrored else frame)
        if isinstance(frame, Frame):
            with stopwatch("track"):
                self._extractor = self._extractor or self._engine.reader.new_extractor()
                frame = yield from self._extractor.step(frame, self._effort)
        elif not self._pacer.wants(frame.t_ms):
            return None
        self.keypoints = replace(frame, points=unmirror(frame.points)) if self._mirrored else frame
        with stopwatch("recognize"):
            if isinstance(captioner, CtcCaptioner):
                yield None
                return captioner.push(self.keypoints)
            return (yield from captioner.push(self.keypoints))

    def flush(self, stopwatch: Stopwatch) -> Steps[Events]:
        with stopwatch("recognize"):
            if isinstance(self._captioner, CtcCaptioner):
                yield None
                return self._captioner.flush()
            return (yield from self._captioner.flush())

    def close(self) -> None:
        """Lets go of the signer. After a `flush` and this, time may start again anywhere."""
        if self._extractor:
            self._extractor.close()
        self._extractor, self._pacer = None, Pacer(_KEYPOINT_FPS)


def _sign_captioner(catalogue: Catalogue, model: Recogniser, options: Options) -> Captioner:
    scorer, calls = catalogue.scorer(model, options.vocabulary), catalogue.calls[model]

    def current() -> Scorer:
        """A sign taught meanwhile counts at once. If the vocabulary was deleted, the stream keeps what it had."""
        nonlocal scorer
        with suppress(SignserveError):
            scorer = catalogue.scorer(model, options.vocabulary)
        return scorer

    def recognise(sign: Sign) -> Steps[Answer]:
        return calls.recognise((sign, current(), options.early_exit))

    def fit(windows: Sequence[Sign]) -> Steps[Floats]:
        return calls.glance((windows, current()))

    return Captioner(
        recognise,
        scorer.calibration.stream_min_confidence if options.min_confidence is None else options.min_confidence,
        fit=fit if model.manifest.classifier else None,
        sure=math.inf if options.early_exit == "off" else scorer.calibration.sure,
        alternatives=options.top_k,
    )
