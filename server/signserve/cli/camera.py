"""`signserve caption --camera`: live captions in a terminal, with no server."""

import logging
import signal
import threading
from typing import Any

import typer
from rich.console import Console
from rich.live import Live
from rich.text import Text

from signserve.captioning.transcripts import Kept, transcript_of
from signserve.errors import SignserveError
from signserve.library import Library, camera
from signserve.protocol import CaptionMessage, Hint, Pause, Ready, ServerMessage, Unknown
from signserve.schemas import Transcript

_WAITING = "Sign at the camera. Ctrl-C stops."


def caption_camera(library: Library, source: str, options: dict[str, Any], *, as_json: bool, show: bool) -> Transcript:
    """With `show`, each final caption is printed at once. A terminal also shows partial ones, and framing advice."""
    model = ""
    kept: list[Kept] = []
    stop = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: stop.set())  # between frames, so that the last sign is finished
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as status:
        logging.basicConfig(format="signserve: %(message)s")  # a network camera's loss
        try:
            for message in library.messages(camera(source, stop=stop), **options):
                match message:
                    case Ready():
                        model = message.model
                    case Unknown() | Pause():
                        kept.append(message)
                    case CaptionMessage(type="final"):
                        kept.append(message)
                        status.update(Text(), refresh=True)
                        if show:
                            typer.echo(message.model_dump_json() if as_json else message.gloss)
                if text := _status_text(message):
                    status.update(Text(text, "dim"), refresh=True)
        except SignserveError as error:
            if not any(isinstance(message, CaptionMessage) for message in kept):
                raise
            typer.echo(f"signserve: {error}", err=True)  # what was captioned so far is kept
    return transcript_of(model, kept)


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
