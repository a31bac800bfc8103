"""`signserve caption --camera`: live captions in a terminal, with no server."""

import signal
import threading
from contextlib import closing

import typer
from rich.console import Console
from rich.live import Live
from rich.text import Text

from signserve.errors import SignserveError
from signserve.media.camera import camera
from signserve.media.frame import Frame
from signserve.protocol import CaptionMessage, Hint, Pause, ServerMessage, Unknown
from signserve.runtime.steps import run_steps
from signserve.schemas import Options, Transcript
from signserve.service.engine import Engine
from signserve.service.session import StreamSession
from signserve.service.transcripts import Kept, transcript_of

_WAITING = "Sign at the camera. Ctrl-C stops."


def caption_camera(engine: Engine, source: str, options: Options, *, as_json: bool, show: bool) -> Transcript:
    """With `show`, each final caption is printed at once. A terminal also shows partial ones, and framing advice."""
    kept: list[Kept] = []
    stopped = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: stopped.set())  # between frames, so that the last sign is finished
    status = Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)

    def say(text: str) -> None:
        status.update(Text(text, "dim"), refresh=True)

    def tell(messages: list[ServerMessage]) -> None:
        for message in messages:
            match message:
                case CaptionMessage(type="final"):
                    kept.append(message)
                    say("")
                    if show:
                        typer.echo(message.model_dump_json() if as_json else message.gloss)
                    say(_WAITING)
                case CaptionMessage(gloss=gloss):
                    say(f"{gloss}…" if gloss else _WAITING)
                case Unknown():
                    kept.append(message)
                    say("(sign not recognised)")
                case Pause():
                    kept.append(message)
                case Hint(code=code, message=advice):
                    say(_WAITING if code == "ok" else advice)

    pipeline = engine.pipeline(options)
    session = StreamSession(pipeline, engine.settings.max_pixels)
    with (
        closing(pipeline),
        engine.vocabularies.listening(pipeline.model, options.vocabulary, pipeline.use_vocabulary),
        status,
    ):
        say(_WAITING)
        try:
            for t_ms, pixels in camera(source):
                if stopped.is_set():
                    break
                frame = Frame(t_ms, pixels, pixels.shape[1], pixels.shape[0])
                if not session.skip(frame):
                    tell(_push(session, frame))
        except SignserveError as error:
            if not any(isinstance(message, CaptionMessage) for message in kept):
                raise
            typer.echo(f"signserve: {error}", err=True)  # what was captioned so far is kept
        tell(run_steps(session.flush()))
    return transcript_of(pipeline.model_name, kept)


def _push(session: StreamSession, frame: Frame) -> list[ServerMessage]:
    try:
        return run_steps(session.push(frame)).messages
    except SignserveError as error:
        if error.code != "stale_frame":  # a file in the camera's place may repeat a time
            raise
        return []
