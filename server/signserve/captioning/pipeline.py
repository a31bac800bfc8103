"""From frames to captions. Streams, cameras, recordings and evaluation all come through here."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from signserve.captioning.captioner import Captioner
from signserve.captioning.grammar.compiler import CompiledGrammar
from signserve.captioning.matching.matcher import Matcher
from signserve.captioning.open.captioner import OpenCaptioner
from signserve.captioning.open.sentences import SentenceArcs
from signserve.captioning.open.signs import SignArcs
from signserve.captioning.open.words import WordArcs
from signserve.captioning.spelling.listed import WordChooser
from signserve.captioning.writer import CaptionWriter, Messages
from signserve.errors import SignserveError
from signserve.inputs.preparation import FramePreparer, OpenExtractor, RawFrame
from signserve.keypoints.plausibility import head_is_out, without_body
from signserve.keypoints.track import Keypoints
from signserve.media.frame import Frame, FrameSampler
from signserve.recognition.model import Model
from signserve.recognition.sentence_model import SentenceModel
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller
from signserve.recognition.tagger import Tagger, Tags
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options
from signserve.tracking.tracker import FPS
from signserve.tracking.view import cut_region
from signserve.vocabulary.narrowing import WordLists, remaining_scorer
from signserve.vocabulary.snapshots import Snapshot

_MAX_KEYPOINT_FPS = 30  # signs are sampled more coarsely than this anyway


@dataclass(frozen=True)
class Expected:
    """What an app expects, beyond what a scorer holds: the options' word lists, and perhaps a grammar.

    With `one_phrase`, only a flush ends the grammar's phrase.
    """

    signs: WordLists = field(default_factory=WordLists)
    spelled: WordLists = field(default_factory=WordLists)
    grammar: CompiledGrammar | None = None
    one_phrase: bool = False


class CaptionPipeline:
    """It needs a `model` and its `scorer` if the options read signs, a `speller` if they read spelling, and
    `open_extractor` if it is to take pictures. A grammar decides for itself which of the two are read. The `tagger`
    is not used for spelling alone, which must stay free of its non-commercial weights.

    `fps` is the rate of pictures worth having. `keypoints` are the latest, unless the model takes pictures.
    `model_name` is the speller's when nothing else is read.
    """

    def __init__(
        self,
        options: Options,
        model: Model[Any] | None = None,
        scorer: Any = None,
        speller: Speller | None = None,
        open_extractor: OpenExtractor | None = None,
        expected: Expected | None = None,
        tagger: Tagger | None = None,
    ) -> None:
        self._expected = expected = expected or Expected()
        if grammar := expected.grammar:
            spelling = "off" if not grammar.characters else "auto" if grammar.signs else "only"
            options = options.model_copy(update={"spelling": spelling})
        main = model if options.reads_signs else speller
        assert main
        self.options = options
        self.model_name = main.manifest.name
        self.provider = main.provider
        tagger = tagger if options.reads_signs else None
        self.preparer = FramePreparer(options, open_extractor, lambda: tagger)
        self.keypoints: Keypoints | None = None
        self._model = model if options.reads_signs else None
        self._picture_fps = self._model and self._model.picture_fps
        self.fps = self._picture_fps or FPS
        self._captioner = _captioner(
            options, self._model, scorer, speller if options.reads_spelling else None, tagger, expected
        )
        self._write = CaptionWriter()
        self._vocabulary: Snapshot | None = None
        self._sampler = FrameSampler(_MAX_KEYPOINT_FPS)

    def take_over(self, flushed: "CaptionPipeline") -> None:
        """Goes on with another's stream: with its count of captions, and if it can with its hold on the signer."""
        self._write = flushed._write
        if flushed.options.spelling == self.options.spelling:
            self.preparer = flushed.preparer
        else:
            flushed.close()

    def use_vocabulary(self, vocabulary: Snapshot) -> None:
        """Any thread may call this, even during a `push`. Raises `empty_vocabulary`, and goes on with the last one."""
        if self._model and vocabulary is not self._vocabulary:
            self._captioner.scorer = remaining_scorer(self._model, vocabulary, self._expected.signs)
            self._vocabulary = vocabulary

    def push(self, raw: RawFrame, stopwatch: Stopwatch, rate_share: float = 1) -> Steps[Messages | None]:
        """None for keypoints that come faster than is of use."""
        frame: Frame | Keypoints
        new_turn = False
        if self._picture_fps:
            frame = self._picture(raw)
        else:
            frame = yield from self.preparer(raw, stopwatch, rate_share)
            if not (isinstance(raw, Frame) or self._sampler.wants(frame.t_ms)):
                return None
            new_turn = self.keypoints is not None and frame.person != self.keypoints.person
            self.keypoints = frame
            frame = without_body(frame) if self.options.reads_signs and head_is_out(frame) else frame
        messages = (yield from self.flush(stopwatch)) if new_turn else []
        return messages + self._write((yield from stopwatch.recognizing(self._captioner.push(frame, rate_share))))

    def flush(self, stopwatch: Stopwatch) -> Steps[Messages]:
        return self._write((yield from stopwatch.recognizing(self._captioner.flush())))

    def close(self) -> None:
        """Lets go of the signer. After a `flush` and this, time may start again anywhere."""
        self.preparer.close()
        self._sampler = FrameSampler(_MAX_KEYPOINT_FPS)

    def _picture(self, frame: RawFrame) -> Frame:
        if not isinstance(frame, Frame):
            raise SignserveError("needs_pictures", f"The model {self.model_name} takes pictures, not keypoints.")
        if region := self.options.search_region:
            frame, _ = cut_region(frame, region)
        return replace(frame, pixels=np.fliplr(frame.pixels)) if self.options.mirrored else frame


def _captioner(
    options: Options,
    model: Model[Any] | None,
    scorer: Any,
    speller: Speller | None,
    tagger: Tagger | None,
    expected: Expected,
) -> Captioner[Any]:
    if speller and model and model.picture_fps:
        fault = f"The model {model.manifest.name} takes pictures, and spelling is read from keypoints."
        advice = (
            "Leave spelled words out of the grammar." if expected.grammar else "Set `spelling` to off, only or digits."
        )
        raise SignserveError("cannot_spell", f"{fault} {advice}", 409)
    if expected.grammar:
        return Matcher(expected.grammar, model, scorer, speller, options, tagger, one_phrase=expected.one_phrase)
    tags = Tags(tagger if isinstance(model, SignModel) or speller else None)
    signs: SignArcs | SentenceArcs | None = None
    if isinstance(model, SignModel):
        signs = SignArcs(model, scorer, tags, options)
    elif isinstance(model, SentenceModel):
        signs = SentenceArcs(model, scorer, options)
    words = WordArcs(speller, tags, options, WordChooser(speller, options, expected.spelled)) if speller else None
    return OpenCaptioner(tags, signs, words)
