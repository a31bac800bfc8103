"""signserve in the caller's own process. All that `__all__` names is public, and keeps working in later releases."""

import json
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from os import PathLike, fspath
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from signserve import schemas
from signserve.captioning.configuration import Configuration
from signserve.captioning.corrections import parse_correction
from signserve.captioning.session import StreamSession, bad_time
from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.interface import (
    ClipLike,
    Configure,
    Frames,
    GrammarLike,
    InputKeywords,
    Interface,
    Keywords,
    ModelKeywords,
    Parsed,
    Stream,
    StreamLink,
    TimedFrame,
    checked,
    grammar_json,
    keypoints_message,
    names,
    opened,
)
from signserve.keypoints.formats.writer import KeypointFormat
from signserve.media.camera import camera
from signserve.media.frame import Frame
from signserve.media.image import as_frame
from signserve.option_names import unknown_options
from signserve.protocol import Corrected, CorrectMessage, Flushed, FrameMessage, Notice, PictureMessage, ServerMessage
from signserve.runtime.providers import Device
from signserve.runtime.steps import run_steps
from signserve.schemas import MatchResult, Prediction, TaughtExample, Transcript, Verification, Vocabulary
from signserve.settings import load_settings
from signserve.tracking.extractors import ExtractorName

__all__ = ["Configure", "Interface", "Library", "SignserveError", "Stream", "camera", "load"]

Folder = str | PathLike[str]


def load(
    model: Folder | Sequence[Folder] | None = None,
    device: Device | None = None,
    data_dir: Folder | None = None,
    *,
    speller: Folder | None = None,
    tagger: Folder | None = None,
    extractor: ExtractorName | None = None,
    cache_dir: Folder | None = None,
    networks: Folder | None = None,
) -> "Library":
    """Each is as the server's setting of that name, and falls back to its `SIGNSERVE_*` variable.

    `model` is a shipped model's name or a bundle's folder, or several. `data_dir` holds the taught vocabularies.
    """
    models = [model] if isinstance(model, str | PathLike) else model or []
    settings = load_settings(
        model=[fspath(each) for each in models],
        device=device,
        data_dir=data_dir,
        speller=speller and fspath(speller),
        tagger=tagger and fspath(tagger),
        extractor=extractor,
        cache_dir=cache_dir,
        networks=networks,
    )
    return Library(Engine(settings).load())


class Library(Interface):
    """Made by `load`. Any number of threads may share one. Work is done on the thread that asks for it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def close(self) -> None:
        self._engine.close()

    def predict(self, file: ClipLike, **options: Unpack[Keywords]) -> Prediction:
        parsed, warnings = _parse(schemas.Options, options)
        with opened(file, parsed.fps) as content:
            prediction = self._engine.predict(content, parsed).run()
        prediction.warnings += warnings
        return prediction

    def match(self, file: ClipLike, grammar: GrammarLike, **options: Unpack[Keywords]) -> MatchResult:
        parsed, warnings = _parse(schemas.Options, options)
        with opened(file, parsed.fps) as content:
            result = self._engine.match(content, grammar_json(grammar), parsed).run()
        result.warnings += warnings
        return result

    def verify(self, file: ClipLike, gloss: str, **options: Unpack[Keywords]) -> Verification:
        parsed, warnings = _parse(schemas.VerifyOptions, {**options, "gloss": gloss})
        with opened(file, parsed.fps) as content:
            verification = self._engine.verify(content, parsed).run()
        verification.warnings += warnings
        return verification

    def caption(
        self, file: ClipLike, *, on_progress: Callable[[float], object] = lambda _: None, **options: Unpack[Keywords]
    ) -> Transcript:
        """`on_progress` is told the share that is done, now and then."""
        parsed, warnings = _parse(schemas.Options, options)
        with opened(file, parsed.fps) as content:
            transcript = self._engine.caption(content, parsed, on_progress).run()
        transcript.warnings += warnings
        return transcript

    def keypoints(self, file: ClipLike, **options: Unpack[InputKeywords]) -> dict[str, Any]:
        return dict(json.loads(self.keypoint_file(file, **options)))

    def keypoint_file(self, file: ClipLike, kind: KeypointFormat = "json", **options: Unpack[InputKeywords]) -> bytes:
        """The content of a `.json`, `.pose` or `.npz` file, for a recording of any length."""
        parsed, warnings = _parse(schemas.InputOptions, options)
        with opened(file, parsed.fps) as content:
            return self._engine.extract(content, parsed, warnings, kind, any_length=True).run()

    def embed(self, file: ClipLike, **options: Unpack[ModelKeywords]) -> NDArray[np.float32]:
        """A clip's sign as a unit vector. Two of one model have a high dot product if they show the same sign."""
        parsed, _ = _parse(schemas.ModelOptions, options)
        with opened(file, parsed.fps) as content:
            return np.asarray(self._engine.embed(content, parsed), np.float32)

    def demonstration(self, gloss: str, *, vocabulary: str | None = None, model: str | None = None) -> dict[str, Any]:
        options, _ = _parse(schemas.DemonstrationOptions, {"gloss": gloss, "vocabulary": vocabulary, "model": model})
        return dict(json.loads(self._engine.demonstrate(options, readable=None).run()))

    def set_vocabulary(
        self, name: str, glosses: Sequence[str] = (), extends: Sequence[str] | None = None
    ) -> Vocabulary:
        model = self._engine.models.get()
        self._engine.vocabularies.choose(model, name, glosses, names(extends))
        return self._engine.vocabularies.load(model, name).result().description.model_copy(deep=True)

    def teach(self, vocabulary: str, gloss: str, file: ClipLike, **options: Unpack[ModelKeywords]) -> TaughtExample:
        """A new vocabulary is created, once the example has passed."""
        parsed, warnings = _parse(schemas.ExampleOptions, {**options, "gloss": gloss})
        with opened(file, parsed.fps) as content:
            reviewed = self._engine.review(vocabulary, content, parsed, is_new=True).run()
        self._engine.vocabularies.ensure(vocabulary)
        taught = self._engine.teach(vocabulary, reviewed)
        taught.warnings += warnings
        return taught

    def _messages(
        self, frames: Frames, options: Mapping[str, Any], link: StreamLink
    ) -> Generator[ServerMessage, None, None]:
        parsed, warnings = _parse(schemas.Options, options)
        session = StreamSession(self._engine.pipeline(parsed).run(), Configuration(parsed), self._engine.settings)
        with closing(session), ExitStack() as following, link.open(partial(self._correct, session)):
            following.enter_context(self._engine.following(session.pipeline))
            yield session.ready(warnings)
            try:
                for item in frames:
                    if isinstance(item, Configure):
                        changed = session.configuration.changed(item.message)
                        pipeline = self._engine.pipeline(changed.options, changed.grammar).run()
                        following.close()
                        following.enter_context(self._engine.following(pipeline))
                        yield from run_steps(session.configure(pipeline, changed))
                    elif not session.skip(frame := _received(item)):
                        yield from _push(session, frame)
            except SignserveError:
                yield from run_steps(session.flush())
                raise
            yield from run_steps(session.flush())
            yield Flushed()

    def _correct(self, session: StreamSession, message: CorrectMessage) -> Corrected:
        options = session.configuration.options
        name = self._engine.teachable(options)
        reviewed = self._engine.review_correction(options, session.recent, parse_correction(message)).run()
        return Corrected(**dict(self._engine.teach(name, reviewed)))


def _parse(kind: type[Parsed], options: Mapping[str, Any]) -> tuple[Parsed, list[Notice]]:
    parsed = checked(kind, options, "options")
    return parsed, unknown_options(options, parsed)


def _received(frame: TimedFrame) -> FrameMessage | Frame:
    """As the server would have it."""
    t_ms, content = frame
    if isinstance(content, Mapping):
        return keypoints_message(t_ms, content)
    if not np.isfinite(t_ms):
        raise bad_time()
    return PictureMessage(float(t_ms), content) if isinstance(content, bytes) else as_frame(content, float(t_ms))


def _push(session: StreamSession, frame: FrameMessage | Frame) -> list[ServerMessage]:
    try:
        return run_steps(session.push(frame)).messages
    except SignserveError as error:
        if error.code != "stale_frame":  # a file in the camera's place may repeat a time
            raise
        return []
