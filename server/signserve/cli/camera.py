"""`signserve caption --camera` and `match --camera`: live results in a terminal, with no server."""

import logging
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any

import typer
from rich.console import Console
from rich.live import Live
from rich.text import Text

from signserve.captioning.transcripts import TranscriptBuilder
from signserve.errors import SignserveError
from signserve.library import Library, camera
from signserve.protocol import CaptionMessage, Configured, Hint, MatchMessage, Ready, ServerMessage, Unknown
from signserve.schemas import Transcript

_WAITING = "Sign at the camera. Ctrl-C stops."
_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def caption_camera(
    library: Library,
    source: str,
    options: dict[str, Any],
    save: Callable[[Transcript], None],
    *,
    as_json: bool,
    show: bool,
) -> Transcript:
    """`save` is given the transcript at each final caption, before that is printed, so that a crash loses none.

    With `show`, each final caption is printed at once.
    """
    builder = TranscriptBuilder()
    try:
        with closing(_messages(library, source, options)) as messages:
            for message in messages:
                builder.add([message])
                match message:
                    case Ready():
                        builder.model = message.model
                    case CaptionMessage(type="final"):
                        save(builder.transcript())
                        if show:
                            typer.echo(message.model_dump_json() if as_json else message.gloss)
    except SignserveError as error:
        if not builder.captions or error.code == "file_exists":
            raise
        typer.echo(f"signserve: {error}", err=True)  # what was captioned so far is kept
    save(builder.transcript())
    return builder.transcript()


def match_camera(library: Library, source: str, grammar: bytes, options: dict[str, Any]) -> Iterator[MatchMessage]:
    messages = _messages(library, source, options | {"grammar": grammar})
    return (message for message in messages if isinstance(message, MatchMessage))


def _messages(library: Library, source: str, options: dict[str, Any]) -> Generator[ServerMessage, None, None]:
    """Until a signal. A terminal shows partial captions and framing advice, on a line that is cleared for a result."""
    stop = threading.Event()
    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # as under nohup
            signal.signal(number, lambda *_: stop.set())  # between frames, so that the last sign is finished
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as status:
        logging.basicConfig(format="signserve: %(message)s")  # a network camera's loss
        for message in library.messages(camera(source, stop=stop), **options):
            match message:
                case CaptionMessage(type="final") | MatchMessage():
                    status.update(Text(), refresh=True)
                case Configured():  # hotwords are set by a `configure`
                    for warning in message.warnings:
                        logging.warning(warning.message)
            yield message
            if text := _status_text(message):
                status.update(Text(text, "dim"), refresh=True)


def _status_text(message: ServerMessage) -> str | None:
    match message:
        case CaptionMessage(type="partial", gloss=str(gloss)):
            return f"{gloss}…"
        case Ready() | CaptionMessage() | MatchMessage() | Hint(code="ok"):
            return _WAITING
        case Hint(message=advice):
            return advice
        case Unknown():
            return "(sign not recognised)"
    return None
