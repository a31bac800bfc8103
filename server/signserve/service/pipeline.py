"""From frames to captions. Streams, cameras and recordings all come through here."""

from dataclasses import replace
from typing import Any

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.track import Keypoints, unmirror
from signserve.media.frame import Frame, FrameSampler
from signserve.recognition.captioner import Events
from signserve.recognition.model import Model
from signserve.runtime.steps import Steps
from signserve.schemas import Options
from signserve.service.reader import TrackReader
from signserve.service.stopwatch import Stopwatch
from signserve.tracking.extractors import Extractor
from signserve.tracking.tracker import FPS

_MAX_KEYPOINT_FPS = 30  # signs are sampled more coarsely than this anyway


class CaptionPipeline:
    """`fps` is the rate of pictures worth having. `keypoints` are the latest, unless the model takes pictures."""

    def __init__(self, reader: TrackReader, model: Model[Any], scorer: Any, options: Options) -> None:
        self.model = model
        self.fps = model.picture_fps or FPS
        self.keypoints: Keypoints | None = None
        self._reader = reader
        self._mirrored = options.mirrored
        self._captioner = model.captioner(scorer, options)
        self._extractor: Extractor | None = None
        self._sampler = FrameSampler(_MAX_KEYPOINT_FPS)

    def use_scorer(self, scorer: Any) -> None:
        """Any thread may call this, even during a `push`."""
        self._captioner.scorer = scorer

    def push(self, frame: Frame | Keypoints, stopwatch: Stopwatch, rate_share: float = 1) -> Steps[Events | None]:
        """None for keypoints that come faster than is of use."""
        if self.model.picture_fps:
            frame = self._picture(frame)
        else:
            if isinstance(frame, Frame):
                frame = yield from self._track(frame, stopwatch, rate_share)
            elif not self._sampler.wants(frame.t_ms):
                return None
            frame = self.keypoints = replace(frame, points=unmirror(frame.points)) if self._mirrored else frame
        with stopwatch("recognize"):
            return (yield from self._captioner.push(frame, rate_share))

    def flush(self, stopwatch: Stopwatch) -> Steps[Events]:
        with stopwatch("recognize"):
            return (yield from self._captioner.flush())

    def close(self) -> None:
        """Lets go of the signer. After a `flush` and this, time may start again anywhere."""
        if self._extractor:
            self._extractor.close()
        self._extractor = None
        self._sampler = FrameSampler(_MAX_KEYPOINT_FPS)

    def _picture(self, frame: Frame | Keypoints) -> Frame:
        if isinstance(frame, Keypoints):
            message = f"The model {self.model.manifest.name} takes pictures, not keypoints."
            raise SignserveError("needs_pictures", message)
        return replace(frame, pixels=np.fliplr(frame.pixels)) if self._mirrored else frame

    def _track(self, frame: Frame, stopwatch: Stopwatch, rate_share: float) -> Steps[Keypoints]:
        with stopwatch("track"):
            self._extractor = self._extractor or self._reader.new_extractor()
            return (yield from self._extractor.step(frame, rate_share))
