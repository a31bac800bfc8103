"""What the library and the client both do, so that a program can move from one to the other."""

import json
import shutil
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Protocol, Self, TypedDict, TypeVar, Unpack, cast, overload

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from signserve.errors import SignserveError, explain
from signserve.grammars import load_grammar_json
from signserve.media.frame import Pixels
from signserve.protocol import (
    CaptionMessage,
    Configured,
    ConfigureMessage,
    Corrected,
    CorrectMessage,
    Hint,
    KeypointsMessage,
    MatchMessage,
    Ready,
    ServerMessage,
)
from signserve.schemas import (
    LISTED_OPTIONS,
    ExitMode,
    MatchResult,
    Prediction,
    SpellingMode,
    TaughtExample,
    Transcript,
    Verification,
    Vocabulary,
)

# A video or keypoint file; a keypoint file as a dict; RGB pictures; or an array of keypoints, as in a `.npy` file.
ClipLike = str | PathLike[str] | bytes | IO[bytes] | Mapping[str, Any] | NDArray[Any] | Sequence[NDArray[Any]]
# A time in milliseconds, and an RGB picture, a picture's file, or a dict like a `keypoints` message.
TimedFrame = tuple[float, Pixels | bytes | Mapping[str, Any]]
# A grammar as a dict, as JSON, or as the path of a JSON file.
GrammarLike = Mapping[str, Any] | bytes | str | PathLike[str]
Parsed = TypeVar("Parsed", bound=BaseModel)
Message = TypeVar("Message", covariant=True)

_DEFAULT_FPS = 30


class InputKeywords(TypedDict, total=False):
    mirrored: bool
    region: str | Sequence[float] | None
    fps: float | None
    aspect: float | None


class ModelKeywords(InputKeywords, total=False):
    model: str | None


class Keywords(ModelKeywords, total=False):
    vocabulary: str | None
    glosses: Sequence[str]
    hotwords: Sequence[str]
    top_k: int
    min_confidence: float | None
    early_exit: ExitMode
    spelling: SpellingMode


class ConfigureKeywords(TypedDict, total=False):
    grammar: GrammarLike | None
    vocabulary: str | None
    glosses: Sequence[str] | None
    hotwords: Sequence[str] | None
    spelling: SpellingMode | None


class Configure:
    """Among a stream's frames, it changes these options from there on. None clears one."""

    def __init__(self, **changes: Unpack[ConfigureKeywords]) -> None:
        fields = {**changes, **given(changes), "type": "configure"}
        if (grammar := changes.get("grammar")) is not None:
            fields["grammar"] = load_grammar_json(grammar_json(grammar))
        self.message = ConfigureMessage(json.dumps(fields, ensure_ascii=False, separators=(",", ":")))


Frames = Iterable[TimedFrame | Configure]


class Stretch(Protocol):
    """A caption, an `unknown` or a match."""

    @property
    def start_ms(self) -> float: ...

    @property
    def end_ms(self) -> float: ...


@dataclass
class StreamLink:
    """`correct` is set while the stream is open."""

    correct: Callable[[CorrectMessage], Corrected] | None = None

    @contextmanager
    def open(self, correct: Callable[[CorrectMessage], Corrected]) -> Iterator[None]:
        self.correct = correct
        try:
            yield
        finally:
            self.correct = None


class Stream(Iterator[Message]):
    """A live stream's messages. Call its methods from the thread that reads them."""

    def __init__(self, messages: Generator[Message, None, None], link: StreamLink) -> None:
        self._messages = messages
        self._link = link

    def __next__(self) -> Message:
        return next(self._messages)

    def close(self) -> None:
        self._messages.close()

    def correct(self, stretch: Stretch | tuple[float, float], gloss: str) -> Corrected:
        """Teaches a caption of the last minute, or two times in ms, to the stream's vocabulary as that gloss.

        After a refusal the stream goes on.
        """
        if self._link.correct is None:
            raise SignserveError("closed", "The stream is not open. Correct a caption while you read its stream.", 409)
        start_ms, end_ms = stretch if isinstance(stretch, tuple) else (stretch.start_ms, stretch.end_ms)
        return self._link.correct(
            CorrectMessage({"start_ms": float(start_ms), "end_ms": float(end_ms), "gloss": gloss})
        )


class Interface(ABC):
    """The options are the routes' own. Every failure is a `SignserveError`, but for an `OSError` in opening a path."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def predict(self, file: ClipLike, **options: Unpack[Keywords]) -> Prediction:
        """The one sign, or spelled word, in a clip."""

    @abstractmethod
    def match(self, file: ClipLike, grammar: GrammarLike, **options: Unpack[Keywords]) -> MatchResult:
        """Which of the grammar's phrases a clip shows."""

    @abstractmethod
    def verify(self, file: ClipLike, gloss: str, **options: Unpack[Keywords]) -> Verification:
        """Whether a clip shows that sign, and if not, what is off."""

    @abstractmethod
    def caption(self, file: ClipLike, **options: Unpack[Keywords]) -> Transcript:
        """Every sign in a recording. It takes as long as that does."""

    @abstractmethod
    def keypoints(self, file: ClipLike, **options: Unpack[InputKeywords]) -> dict[str, Any]:
        """A video's keypoint file."""

    @abstractmethod
    def demonstration(self, gloss: str, *, vocabulary: str | None = None, model: str | None = None) -> dict[str, Any]:
        """A keypoint file that shows a sign or a letter."""

    @abstractmethod
    def set_vocabulary(
        self, name: str, glosses: Sequence[str] = (), extends: Sequence[str] | None = None
    ) -> Vocabulary:
        """Creates a vocabulary, or sets which of the model's own signs it has. Taught examples stay.

        `extends` names others whose signs and examples it has too. None leaves that as it is.
        """

    @abstractmethod
    def teach(self, vocabulary: str, gloss: str, file: ClipLike, **options: Unpack[ModelKeywords]) -> TaughtExample:
        """Adds one example of a sign to a vocabulary."""

    @abstractmethod
    def _messages(
        self, frames: Frames, options: Mapping[str, Any], link: StreamLink
    ) -> Generator[ServerMessage, None, None]: ...

    def messages(
        self, frames: Frames, *, grammar: GrammarLike | None = None, **options: Unpack[Keywords]
    ) -> Stream[ServerMessage]:
        """What a stream says, but for `ack` and `rate`: captions, `match`, `unknown`, `pause`, `configured` and `hint`,
        between `ready` and `flushed`.

        Pictures are thinned to the rate that is of use. Each frame waits for the last one's answer, so none is lost.
        If the frames end in a `SignserveError`, as a camera's may, the sign under way is given first.
        """
        if grammar is not None or options.get("hotwords"):  # which may be too long for an address
            frames = chain([Configure(grammar=grammar, hotwords=options.pop("hotwords", None))], frames)
        return Stream(self._messages(frames, options, link := StreamLink()), link)

    @overload
    def stream(
        self, frames: Iterable[TimedFrame], *, partials: bool = False, **options: Unpack[Keywords]
    ) -> Stream[CaptionMessage]: ...

    @overload
    def stream(
        self, frames: Frames, *, grammar: GrammarLike | None = None, partials: bool = False, **options: Unpack[Keywords]
    ) -> Stream[CaptionMessage | MatchMessage]: ...

    def stream(
        self, frames: Frames, *, grammar: GrammarLike | None = None, partials: bool = False, **options: Unpack[Keywords]
    ) -> Stream[CaptionMessage | MatchMessage]:
        """Live captions: the final ones, or with a grammar the matches, and with `partials` what may still change."""
        messages = self.messages(frames, grammar=grammar, **options)
        return Stream(_captions(messages, partials), messages._link)


def _captions(messages: Stream[ServerMessage], partials: bool) -> Generator[CaptionMessage | MatchMessage, None, None]:
    with closing(messages):
        for message in messages:
            if isinstance(message, MatchMessage):
                yield message
            elif isinstance(message, Ready | Configured):
                for notice in message.warnings:
                    warnings.warn(notice.message, stacklevel=3)
            elif isinstance(message, Hint) and message.code == "bad_units":  # the program's fault, not the signer's
                warnings.warn(message.message, stacklevel=3)
            elif isinstance(message, CaptionMessage) and (partials or message.type == "final"):
                yield message


def names(one_or_more: Sequence[str] | None) -> list[str] | None:
    return [one_or_more] if isinstance(one_or_more, str) else None if one_or_more is None else list(one_or_more)


def checked(kind: type[Parsed], options: Mapping[str, Any], called: str) -> Parsed:
    """`called` is the caller's own word for them."""
    try:
        return kind.model_validate(given(options))
    except ValidationError as error:
        raise SignserveError("bad_request", f"Check the {called}. {explain(error.errors())}.") from error


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """As a route takes them."""
    found = {name: value for name, value in options.items() if value is not None}
    if not isinstance(region := found.get("region", ""), str):
        found["region"] = ",".join(map(str, region))
    for name in found.keys() & LISTED_OPTIONS:
        found[name] = names(found[name])
    return found


def grammar_json(grammar: GrammarLike) -> bytes:
    """Text is JSON if it begins as an object does, and else a path."""
    if isinstance(grammar, str) and grammar.lstrip().startswith("{"):
        return grammar.encode(errors="replace")
    if isinstance(grammar, str | PathLike):
        return Path(grammar).read_bytes()
    return grammar if isinstance(grammar, bytes) else to_json(grammar)


@contextmanager
def opened(clip: ClipLike, fps: float | None) -> Iterator[IO[bytes]]:
    """As a file that can seek. One that the caller opened is left open. `fps` is that of an array of pictures."""
    if isinstance(clip, str | PathLike):
        with Path(clip).open("rb") as file, opened(file, fps) as seekable:
            yield seekable
    elif isinstance(clip, bytes | bytearray | memoryview):
        yield BytesIO(clip)
    elif isinstance(clip, Mapping):
        yield BytesIO(_as_json(clip).encode())
    elif not isinstance(clip, np.ndarray | Sequence) and clip.seekable():
        yield clip
    else:
        with TemporaryFile() as copy:
            if isinstance(clip, np.ndarray | Sequence):
                _write_array(cast(Sequence[NDArray[Any]], clip), fps or _DEFAULT_FPS, copy)
            else:
                shutil.copyfileobj(clip, copy)
            copy.seek(0)
            yield copy


def keypoints_message(t_ms: float, frame: Mapping[str, Any]) -> KeypointsMessage:
    return KeypointsMessage(float(t_ms), json.loads(_as_json({**frame, "t_ms": t_ms})))


def _as_json(document: Mapping[str, Any]) -> str:
    """Its points may be arrays."""
    return json.dumps(document, default=lambda array: np.asarray(array, float).tolist())


def _write_array(frames: Sequence[NDArray[Any]], fps: float, file: IO[bytes]) -> None:
    shapes = {np.shape(frame) for frame in frames}
    if len(shapes) != 1:
        raise SignserveError("unsupported_layout", "An array needs at least one frame, and all of one shape.")
    if np.asarray(frames[0]).dtype == np.uint8:
        from signserve.media.raw_video import write_raw_video  # which the client otherwise does without

        write_raw_video(frames, fps, file)
    else:
        np.save(file, np.asarray(frames))
