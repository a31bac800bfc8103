"""From frames to captions. Streams, cameras and recordings all come through here."""

from dataclasses import replace
from typing import Any

import numpy as np

from signserve.captioning.captioner import Captioner, Events
from signserve.captioning.spelling.among_signs import MixedCaptioner
from signserve.captioning.spelling.captioner import SpellingCaptioner
from signserve.errors import SignserveError
from signserve.inputs.reader import TrackReader
from signserve.keypoints.plausibility import head_is_out, without_body
from signserve.keypoints.track import Keypoints, unmirror
from signserve.media.frame import Frame, FrameSampler
from signserve.recognition.model import Model
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options
from signserve.tracking.extractors import Extractor
from signserve.tracking.tracker import FPS
from signserve.tracking.view import cut_region
from signserve.vocabulary.narrowing import remaining_scorer
from signserve.vocabulary.snapshots import Snapshot

_MAX_KEYPOINT_FPS = 30  # signs are sampled more coarsely than this anyway


def _captioner(model: Model[Any], scorer: Any, speller: Speller, options: Options) -> Captioner[Any]:
    if not options.reads_signs:
        return SpellingCaptioner(speller, options)
    if options.spelling == "off":
        return model.captioner(scorer, options)
    if model.picture_fps:
        fault = f"The model {model.manifest.name} takes pictures, and spelling is read from keypoints."
        raise SignserveError("cannot_spell", f"{fault} Set `spelling` to off, only or digits.", 409)
    return MixedCaptioner(model.captioner(scorer, options), speller, options)


class CaptionPipeline:
    """`fps` is the rate of pictures worth having. `keypoints` are the latest, unless the model takes pictures.

    `model_name` is the speller's when nothing else is read.
    """

    def __init__(self, reader: TrackReader, model: Model[Any], scorer: Any, speller: Speller, options: Options) -> None:
        self.model = model
        self.options = options
        self.model_name = (model if options.reads_signs else speller).manifest.name
        self.needs_body = options.reads_signs
        self._picture_fps = model.picture_fps if options.reads_signs else None
        self.fps = self._picture_fps or FPS
        self.keypoints: Keypoints | None = None
        self._reader = reader
        self._mirrored = options.mirrored
        self._captioner = _captioner(model, scorer, speller, options)
        self._vocabulary: Snapshot | None = None
        self._extractor: Extractor | None = None
        self._sampler = FrameSampler(_MAX_KEYPOINT_FPS)

    def use_vocabulary(self, vocabulary: Snapshot) -> None:
        """Any thread may call this, even during a `push`. Raises `empty_vocabulary`, and goes on with the last one."""
        if vocabulary is not self._vocabulary:
            self._captioner.scorer = remaining_scorer(self.model, vocabulary, self.options.glosses)
            self._vocabulary = vocabulary

    def push(self, frame: Frame | Keypoints, stopwatch: Stopwatch, rate_share: float = 1) -> Steps[Events | None]:
        """None for keypoints that come faster than is of use."""
        new_turn = False
        if self._picture_fps:
            frame = self._picture(frame)
        else:
            if isinstance(frame, Frame):
                frame = yield from self._track(frame, stopwatch, rate_share)
            elif not self._sampler.wants(frame.t_ms):
                return None
            new_turn = self.keypoints is not None and frame.person != self.keypoints.person
            frame = self.keypoints = replace(frame, points=unmirror(frame.points)) if self._mirrored else frame
            frame = without_body(frame) if self.needs_body and head_is_out(frame) else frame
        with stopwatch("recognize"):
            events = (yield from self._captioner.flush()) if new_turn else []
            return events + (yield from self._captioner.push(frame, rate_share))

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
        if region := self.options.search_region:
            frame, _ = cut_region(frame, region)
        return replace(frame, pixels=np.fliplr(frame.pixels)) if self._mirrored else frame

    def _track(self, frame: Frame, stopwatch: Stopwatch, rate_share: float) -> Steps[Keypoints]:
        with stopwatch("track"):
            if self._extractor is None:
                self._extractor = self._reader.new_extractor(self.options.reads_spelling, self.options.search_region)
            return (yield from self._extractor.step(frame, rate_share))
