"""What the library and the client both do, so that a program can move from one to the other."""

import json
import shutil
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Self, TypedDict, TypeVar, Unpack, cast, overload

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
    def set_vocabulary(self, name: str, glosses: Sequence[str] = ()) -> Vocabulary:
        """Creates a vocabulary, or sets which of the model's own signs it has. Taught examples stay."""

    @abstractmethod
    def teach(self, vocabulary: str, gloss: str, file: ClipLike, **options: Unpack[ModelKeywords]) -> TaughtExample:
        """Adds one example of a sign to a vocabulary."""

    @abstractmethod
    def _messages(self, frames: Frames, options: Mapping[str, Any]) -> Iterator[ServerMessage]: ...

    def messages(
        self, frames: Frames, *, grammar: GrammarLike | None = None, **options: Unpack[Keywords]
    ) -> Iterator[ServerMessage]:
        """What a stream says, but for `ack` and `rate`: captions, `match`, `unknown`, `pause`, `configured` and `hint`,
        between `ready` and `flushed`.

        Pictures are thinned to the rate that is of use. Each frame waits for the last one's answer, so none is lost.
        If the frames end in a `SignserveError`, as a camera's may, the sign under way is given first.
        """
        if grammar is not None or options.get("hotwords"):  # which may be too long for an address
            frames = chain([Configure(grammar=grammar, hotwords=options.pop("hotwords", None))], frames)
        return self._messages(frames, options)

    @overload
    def stream(
        self, frames: Iterable[TimedFrame], *, partials: bool = False, **options: Unpack[Keywords]
    ) -> Iterator[CaptionMessage]: ...

    @overload
    def stream(
        self, frames: Frames, *, grammar: GrammarLike | None = None, partials: bool = False, **options: Unpack[Keywords]
    ) -> Iterator[CaptionMessage | MatchMessage]: ...

    def stream(
        self, frames: Frames, *, grammar: GrammarLike | None = None, partials: bool = False, **options: Unpack[Keywords]
    ) -> Iterator[CaptionMessage | MatchMessage]:
        """Live captions: the final ones, or with a grammar the matches, and with `partials` what may still change."""
        for message in self.messages(frames, grammar=grammar, **options):
            if isinstance(message, MatchMessage):
                yield message
            elif isinstance(message, Ready | Configured):
                for notice in message.warnings:
                    warnings.warn(notice.message, stacklevel=2)
            elif isinstance(message, CaptionMessage) and (partials or message.type == "final"):
                yield message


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
        found[name] = [found[name]] if isinstance(found[name], str) else list(found[name])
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
