"""`signserve caption --camera`: live captions in a terminal, with no server."""

import logging
import signal
import threading
from collections.abc import Callable
from typing import Any

import typer
from rich.console import Console
from rich.live import Live
from rich.text import Text

from signserve.captioning.transcripts import TranscriptBuilder
from signserve.errors import SignserveError
from signserve.library import Library, camera
from signserve.protocol import CaptionMessage, Hint, Ready, ServerMessage, Unknown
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

    With `show`, each final caption is printed at once. A terminal also shows partial ones, and framing advice.
    """
    builder = TranscriptBuilder()
    stop = threading.Event()
    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # as under nohup
            signal.signal(number, lambda *_: stop.set())  # between frames, so that the last sign is finished
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as status:
        logging.basicConfig(format="signserve: %(message)s")  # a network camera's loss
        try:
            for message in library.messages(camera(source, stop=stop), **options):
                builder.add([message])
                match message:
                    case Ready():
                        builder.model = message.model
                    case CaptionMessage(type="final"):
                        save(builder.transcript())
                        status.update(Text(), refresh=True)
                        if show:
                            typer.echo(message.model_dump_json() if as_json else message.gloss)
                if text := _status_text(message):
                    status.update(Text(text, "dim"), refresh=True)
        except SignserveError as error:
            if not builder.captions or error.code == "file_exists":
                raise
            typer.echo(f"signserve: {error}", err=True)  # what was captioned so far is kept
    save(builder.transcript())
    return builder.transcript()


def _status_text(message: ServerMessage) -> str | None:
    match message:
        case CaptionMessage(type="partial", gloss=str(gloss)):
            return f"{gloss}…"
        case Ready() | CaptionMessage() | Hint(code="ok"):
            return _WAITING
        case Hint(message=advice):
            return advice
        case Unknown():
            return "(sign not recognised)"
    return None
