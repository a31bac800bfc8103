"""What the library and the client both do, so that a program can move from one to the other."""

import json
import shutil
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Self, TypedDict, TypeVar, Unpack, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from signserve.errors import SignserveError, explain
from signserve.media.frame import Pixels
from signserve.protocol import CaptionMessage, KeypointsMessage, Ready, ServerMessage
from signserve.schemas import ExitMode, Prediction, SpellingMode, TaughtExample, Transcript, Verification, Vocabulary

# A video or keypoint file; a keypoint file as a dict; RGB pictures; or an array of keypoints, as in a `.npy` file.
ClipLike = str | PathLike[str] | bytes | IO[bytes] | Mapping[str, Any] | NDArray[Any] | Sequence[NDArray[Any]]
# A time in milliseconds, and an RGB picture, a picture's file, or a dict like a `keypoints` message.
TimedFrame = tuple[float, Pixels | bytes | Mapping[str, Any]]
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
    top_k: int
    min_confidence: float | None
    early_exit: ExitMode
    spelling: SpellingMode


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
    def messages(self, frames: Iterable[TimedFrame], **options: Unpack[Keywords]) -> Iterator[ServerMessage]:
        """What a stream says, but for `ack` and `rate`: captions, `unknown`, `pause` and `hint`, between `ready`
        and `flushed`.

        Pictures are thinned to the rate that is of use. Each frame waits for the last one's answer, so none is lost.
        If the frames end in a `SignserveError`, as a camera's may, the sign under way is given first.
        """

    def stream(
        self, frames: Iterable[TimedFrame], *, partials: bool = False, **options: Unpack[Keywords]
    ) -> Iterator[CaptionMessage]:
        """Live captions: the final ones, and with `partials` those that may still change."""
        for message in self.messages(frames, **options):
            if isinstance(message, Ready):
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
    if (glosses := found.get("glosses")) is not None:
        found["glosses"] = [glosses] if isinstance(glosses, str) else list(glosses)
    return found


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
