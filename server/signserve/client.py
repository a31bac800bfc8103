"""The Python client of a running server. All that `__all__` names is public, and keeps working in later releases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO, Any, Self, TypedDict, Unpack
from urllib.parse import quote, urlsplit

import httpx
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from signserve.errors import SignserveError
from signserve.keypoints.formats.packed_frame import packed_if_possible
from signserve.media.camera import camera
from signserve.media.frame import FrameSampler, Pixels
from signserve.media.image import write_jpeg
from signserve.protocol import (
    Ack,
    CaptionMessage,
    ClientMessage,
    ControlMessage,
    Error,
    Flushed,
    Guess,
    KeypointsMessage,
    PictureMessage,
    Rate,
    Ready,
    ServerMessage,
    parse_server_message,
    stream_url,
)
from signserve.schemas import ExitMode, Prediction, SpellingMode, TaughtExample, Token, Transcript, Vocabulary

__all__ = [
    "CaptionMessage",
    "Client",
    "Guess",
    "Prediction",
    "SignserveError",
    "TaughtExample",
    "Token",
    "Transcript",
    "Vocabulary",
    "camera",
]

File = str | PathLike[str] | bytes | IO[bytes]
Sent = Pixels | bytes | Mapping[str, Any]


class _InputOptions(TypedDict, total=False):
    region: str | Sequence[float] | None
    fps: float | None
    aspect: float | None


class _Options(_InputOptions, total=False):
    model: str | None
    vocabulary: str | None
    glosses: Sequence[str]
    top_k: int
    mirrored: bool
    min_confidence: float | None
    early_exit: ExitMode
    spelling: SpellingMode


class Client:
    """Every failure is a `SignserveError`, with the server's `code`, or else `offline`, `timeout` or `bad_answer`."""

    def __init__(self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, timeout_s: float = 120) -> None:
        self._url = url
        self._timeout_s = timeout_s
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._remote = urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1")  # else no proxy may see it
        self._http = httpx.Client(base_url=url, headers=self._headers, timeout=timeout_s, trust_env=self._remote)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def predict(self, file: File, **options: Unpack[_Options]) -> Prediction:
        """The one sign in a video or keypoint file."""
        return Prediction.model_validate(self._upload("predict", file, options))

    def caption(self, file: File, **options: Unpack[_Options]) -> Transcript:
        """Every sign in a recording. It waits as long as that takes."""
        timeout = httpx.Timeout(self._timeout_s, read=None)
        return Transcript.model_validate(self._upload("caption", file, options, timeout=timeout))

    def keypoints(self, file: File, *, mirrored: bool = False, **options: Unpack[_InputOptions]) -> dict[str, Any]:
        """A video's keypoint file."""
        return self._upload("keypoints", file, {"mirrored": mirrored, **options})

    def set_vocabulary(self, name: str, glosses: Sequence[str] = ()) -> Vocabulary:
        """Creates a vocabulary, or sets which of the model's own signs it has. Taught examples stay."""
        path = f"vocabularies/{quote(name, '')}"
        return Vocabulary.model_validate(self._ask("PUT", path, json={"glosses": list(glosses)}))

    def teach(
        self, vocabulary: str, gloss: str, file: File, *, mirrored: bool = False, **options: Unpack[_InputOptions]
    ) -> TaughtExample:
        path = f"vocabularies/{quote(vocabulary, '')}/examples"
        query = {"gloss": gloss, "mirrored": mirrored, **options}
        return TaughtExample.model_validate(self._upload(path, file, query))

    def token(self) -> Token:
        """For a browser, which must not be given the key."""
        return Token.model_validate(self._ask("POST", "tokens"))

    def stream(
        self, frames: Iterable[tuple[float, Sent]], *, partials: bool = False, **options: Unpack[_Options]
    ) -> Iterator[CaptionMessage]:
        """Live captions: the final ones, and with `partials` those that may still change.

        A frame is its time in milliseconds, and one of: an RGB array; a JPEG, PNG or WebP; a dict with `width`,
        `height`, `pose`, `left_hand` and `right_hand`. Pictures are thinned to the rate that the server asks for,
        and each frame waits for the last one's answer, so none is lost.
        """
        url = httpx.URL(stream_url(self._url), params=_given(options))
        with ExitStack() as stack:
            with self._network_errors():
                connection = connect(
                    str(url),
                    additional_headers=self._headers,
                    compression=None,
                    open_timeout=self._timeout_s,
                    proxy=True if self._remote else None,
                )
                socket = stack.enter_context(connection)
            for message in self._exchange(socket, frames):
                if isinstance(message, CaptionMessage) and (partials or message.type == "final"):
                    yield message

    def _exchange(self, socket: ClientConnection, frames: Iterable[tuple[float, Sent]]) -> Iterator[ServerMessage]:
        """All that the server says, to the end of the frames."""
        sampler = FrameSampler(1)
        may_pack = False

        def receive(*until: type[ServerMessage]) -> Iterator[ServerMessage]:
            nonlocal may_pack
            for message in self._receive(socket, until):
                may_pack |= isinstance(message, Ready) and message.packed_keypoints
                if isinstance(message, Ready | Rate):
                    sampler.fps = message.fps
                yield message

        yield from receive(Ready)
        for t_ms, frame in frames:
            if isinstance(frame, Mapping):
                keypoints = KeypointsMessage(float(t_ms), frame)
                _send(socket, packed_if_possible(keypoints) if may_pack else keypoints)
            elif sampler.wants(t_ms):
                _send(socket, PictureMessage(t_ms, frame if isinstance(frame, bytes) else write_jpeg(frame)))
            else:
                continue
            yield from receive(Ack, Error)
        _send(socket, ControlMessage("close"))
        yield from receive(Flushed)

    def _receive(self, socket: ClientConnection, until: tuple[type[ServerMessage], ...]) -> Iterator[ServerMessage]:
        """Up to a message of one of the `until` types, and then whatever else has come."""
        waiting = True
        message = None
        while not isinstance(message, Flushed):
            with self._network_errors():
                try:
                    text = socket.recv(self._timeout_s if waiting else 0)
                except TimeoutError:
                    if waiting:
                        raise
                    return
            with self._answer_errors("its stream"):
                message = parse_server_message(text)
            if isinstance(message, Error) and (message.fatal or message.code != "stale_frame"):
                raise SignserveError(message.code, message.message)
            if message:
                yield message
            waiting &= not isinstance(message, until)

    def _upload(self, path: str, file: File, query: Mapping[str, Any], **more: Any) -> dict[str, Any]:
        with ExitStack() as stack:
            content = stack.enter_context(Path(file).open("rb")) if isinstance(file, str | PathLike) else file
            return self._ask("POST", path, params=_given(query), files={"file": ("file", content)}, **more)

    def _ask(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        with self._network_errors():
            response = self._http.request(method, path, **request)
        with self._answer_errors(str(response.status_code), response.status_code):
            answer: dict[str, Any] = response.json()
            if not response.is_success:
                raise SignserveError(answer["error"]["code"], answer["error"]["message"], response.status_code)
        return answer

    @contextmanager
    def _network_errors(self) -> Iterator[None]:
        """Only round calls to the network, as the caller's own frames may raise an `OSError` too."""
        try:
            yield
        except (TimeoutError, httpx.ReadTimeout, httpx.WriteTimeout, httpx.PoolTimeout) as error:
            message = f"{self._url} did not answer within {self._timeout_s:g} s. Try again, or raise timeout_s."
            raise SignserveError("timeout", message, 504) from error
        except ConnectionClosed as error:
            raise SignserveError("offline", f"The connection to {self._url} was lost ({error}).", 503) from error
        except (OSError, httpx.TransportError, WebSocketException) as error:
            message = f"{self._url} cannot be reached ({error}). Check the address, and that it is running."
            raise SignserveError("offline", message, 503) from error

    @contextmanager
    def _answer_errors(self, what: str, status: int = 502) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError) as error:
            message = f"{self._url} answered {what}, and not as signserve would. Check the address."
            raise SignserveError("bad_answer", message, status) from error


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if not isinstance(region := given.get("region", ""), str):
        given["region"] = ",".join(map(str, region))
    return given


def _send(socket: ClientConnection, message: ClientMessage) -> None:
    with suppress(ConnectionClosed):  # the last captions and the reason are still to be read
        socket.send(message.encode())
