"""The Python client of a running server. All that `__all__` names is public, and keeps working in later releases."""

import threading
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import EllipsisType
from typing import Any, Unpack
from urllib.parse import quote, urlsplit

import httpx
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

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
    Stream,
    StreamLink,
    TimedFrame,
    given,
    grammar_json,
    keypoints_message,
    names,
    opened,
)
from signserve.keypoints.formats.packed_frame import packed_if_possible
from signserve.media.camera import camera
from signserve.media.frame import FrameSampler
from signserve.media.image import write_jpeg
from signserve.protocol import (
    Ack,
    CaptionMessage,
    ClientMessage,
    Configured,
    ControlMessage,
    Corrected,
    CorrectMessage,
    Error,
    Flushed,
    Guess,
    Match,
    MatchMessage,
    PictureMessage,
    Rate,
    Ready,
    ServerMessage,
    parse_server_message,
    stream_url,
)
from signserve.schemas import (
    MatchResult,
    Prediction,
    TaughtExample,
    Token,
    Transcript,
    Verification,
    Vocabulary,
)

__all__ = [
    "CaptionMessage",
    "Client",
    "Configure",
    "Corrected",
    "Guess",
    "Match",
    "MatchMessage",
    "MatchResult",
    "Prediction",
    "SignserveError",
    "Stream",
    "TaughtExample",
    "Token",
    "Transcript",
    "Verification",
    "Vocabulary",
    "camera",
]

_KEEPALIVE_S = 20


class Client(Interface):
    """Every failure is a `SignserveError`, with the server's `code`, or else `offline`, `timeout` or `bad_answer`."""

    def __init__(self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, timeout_s: float = 120) -> None:
        self._url = url
        self._timeout_s = timeout_s
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._remote = urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1")  # else no proxy may see it
        self._http = httpx.Client(base_url=url, headers=self._headers, timeout=timeout_s, trust_env=self._remote)

    def close(self) -> None:
        self._http.close()

    def predict(self, file: ClipLike, **options: Unpack[Keywords]) -> Prediction:
        return Prediction.model_validate(self._upload("predict", file, options))

    def match(self, file: ClipLike, grammar: GrammarLike, **options: Unpack[Keywords]) -> MatchResult:
        return MatchResult.model_validate(self._upload("match", file, options, {"grammar": grammar_json(grammar)}))

    def verify(self, file: ClipLike, gloss: str, **options: Unpack[Keywords]) -> Verification:
        return Verification.model_validate(self._upload("verify", file, {**options, "gloss": gloss}))

    def caption(self, file: ClipLike, **options: Unpack[Keywords]) -> Transcript:
        timeout = httpx.Timeout(self._timeout_s, read=None)
        return Transcript.model_validate(self._upload("caption", file, options, timeout=timeout))

    def keypoints(self, file: ClipLike, **options: Unpack[InputKeywords]) -> dict[str, Any]:
        return self._upload("keypoints", file, options)

    def demonstration(self, gloss: str, *, vocabulary: str | None = None, model: str | None = None) -> dict[str, Any]:
        return self._ask(
            "GET", "demonstration", params=given({"gloss": gloss, "vocabulary": vocabulary, "model": model})
        )

    def set_vocabulary(
        self, name: str, glosses: Sequence[str] = (), extends: Sequence[str] | None = None
    ) -> Vocabulary:
        path = f"vocabularies/{quote(name, '')}"
        return Vocabulary.model_validate(
            self._ask("PUT", path, json=given({"glosses": list(glosses), "extends": names(extends)}))
        )

    def teach(self, vocabulary: str, gloss: str, file: ClipLike, **options: Unpack[ModelKeywords]) -> TaughtExample:
        """The vocabulary must be there: `set_vocabulary` creates one."""
        path = f"vocabularies/{quote(vocabulary, '')}/examples"
        return TaughtExample.model_validate(self._upload(path, file, {**options, "gloss": gloss}))

    def token(self, vocabularies: Sequence[str] | EllipsisType = ..., *, teach: bool | Sequence[str] = False) -> Token:
        """For a browser, which must not be given the key.

        Made for `vocabularies`, it sees no others but the shipped ones, and may `teach` all of them or some.
        """
        scope: dict[str, Any] = {} if vocabularies is ... else {"vocabularies": names(vocabularies)}
        if teach:
            scope["teach"] = teach if isinstance(teach, bool) else names(teach)
        return Token.model_validate(self._ask("POST", "tokens", json=scope))

    def _messages(
        self, frames: Frames, options: Mapping[str, Any], link: StreamLink
    ) -> Generator[ServerMessage, None, None]:
        url = httpx.URL(stream_url(self._url), params=given(options))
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
            stack.enter_context(_kept_alive(socket))
            unread: deque[ServerMessage | None] = deque()
            stack.enter_context(link.open(partial(self._correct, socket, unread)))
            yield from (each for each in self._exchange(socket, unread, frames) if not isinstance(each, Ack | Rate))

    def _correct(
        self, socket: ClientConnection, unread: deque[ServerMessage | None], message: CorrectMessage
    ) -> Corrected:
        """What comes before the answer is left in `unread`."""
        _send(socket, message)
        while not isinstance(answer := self._next_message(socket, self._timeout_s), Corrected):
            if isinstance(answer, Error) and (answer.fatal or answer.request == "correct"):
                raise SignserveError(answer.code, answer.message)
            unread.append(answer)
        return answer

    def _exchange(
        self, socket: ClientConnection, unread: deque[ServerMessage | None], frames: Frames
    ) -> Iterator[ServerMessage]:
        """All that the server says, to the end of the frames."""
        sampler = FrameSampler(1)

        def receive(*until: type[ServerMessage]) -> Iterator[ServerMessage]:
            for message in self._receive(socket, unread, until):
                if isinstance(message, Ready | Rate):
                    sampler.fps = message.fps
                yield message

        yield from receive(Ready)
        faults: list[SignserveError] = []
        for item in _until_fault(frames, faults):
            if isinstance(item, Configure):
                _send(socket, item.message)
                yield from receive(Configured, Error)
                continue
            t_ms, frame = item
            if isinstance(frame, Mapping):
                _send(socket, packed_if_possible(keypoints_message(t_ms, frame)))
            elif sampler.wants(t_ms):
                _send(socket, PictureMessage(t_ms, frame if isinstance(frame, bytes) else write_jpeg(frame)))
            else:
                continue
            yield from receive(Ack, Error)
        _send(socket, ControlMessage("flush"))  # and not yet `close`, so that the last caption can be corrected
        yield from receive(Flushed)
        _send(socket, ControlMessage("close"))
        with suppress(SignserveError):  # everything has been said
            self._next_message(socket, self._timeout_s)
        if faults:
            raise faults[0]

    def _receive(
        self, socket: ClientConnection, unread: deque[ServerMessage | None], until: tuple[type[ServerMessage], ...]
    ) -> Iterator[ServerMessage]:
        """Up to a message of one of the `until` types, and then whatever else has come."""
        waiting = True
        message = None
        while not isinstance(message, Flushed):
            try:
                message = unread.popleft() if unread else self._next_message(socket, self._timeout_s if waiting else 0)
            except SignserveError as error:
                if waiting or error.code != "timeout":
                    raise
                return
            if isinstance(message, Error) and (message.fatal or message.code != "stale_frame"):
                raise SignserveError(message.code, message.message)
            if message:
                yield message
            waiting &= not isinstance(message, until)

    def _next_message(self, socket: ClientConnection, timeout_s: float) -> ServerMessage | None:
        with self._network_errors():
            text = socket.recv(timeout_s)
        with self._answer_errors("its stream"):
            return parse_server_message(text)

    def _upload(
        self, path: str, file: ClipLike, query: Mapping[str, Any], parts: Mapping[str, bytes] | None = None, **more: Any
    ) -> dict[str, Any]:
        with opened(file, query.get("fps")) as content:
            return self._ask(
                "POST", path, params=given(query), files={**(parts or {}), "file": ("file", content)}, **more
            )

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


@contextmanager
def _kept_alive(socket: ClientConnection) -> Iterator[None]:
    """Or the server would close a stream whose camera is reconnecting."""
    done = threading.Event()

    def keep_alive() -> None:
        while not done.wait(_KEEPALIVE_S):
            _send(socket, ControlMessage("keepalive"))

    threading.Thread(target=keep_alive, name="keepalive", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _until_fault(frames: Frames, faults: list[SignserveError]) -> Iterator[TimedFrame | Configure]:
    try:
        yield from frames
    except SignserveError as error:
        faults.append(error)


def _send(socket: ClientConnection, message: ClientMessage) -> None:
    with suppress(ConnectionClosed):  # the last captions and the reason are still to be read
        socket.send(message.encode())
