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
from signserve.media.frame import Frame, Pacer
from signserve.recognition.captions import Caption, Events
from signserve.runtime.steps import finish
from signserve.schemas import CaptionMessage, Options, Transcript
from signserve.service.captioning import Captioning
from signserve.service.engine import Engine
from signserve.service.hints import HINTS, Hinter
from signserve.service.stopwatch import Stopwatch

_WAITING = "Sign at the camera. Ctrl-C stops."


def caption_camera(engine: Engine, source: str, options: Options, *, as_json: bool, show: bool) -> Transcript:
    """With `show`, each final caption is printed at once. A terminal also shows partial ones, and framing advice."""
    finals: list[CaptionMessage] = []
    stopped, hinter = threading.Event(), Hinter()
    signal.signal(signal.SIGINT, lambda *_: stopped.set())  # between frames, so that the last sign is finished
    status = Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)

    def say(text: str) -> None:
        status.update(Text(text, "dim"), refresh=True)

    def tell(events: Events | None) -> None:
        for caption in (event for event in events or () if isinstance(event, Caption)):
            if caption.kind == "final":
                finals.append(caption.message())
                say("")
                if show:
                    typer.echo(finals[-1].model_dump_json() if as_json else caption.gloss)
            say(f"{caption.gloss}…" if caption.kind == "partial" and caption.gloss else _WAITING)

    with closing(Captioning(engine, options)) as captioning, status:
        pacer = Pacer(captioning.fps)
        say(_WAITING)
        try:
            for t_ms, pixels in camera(source):
                if stopped.is_set():
                    break
                if pacer.wants(t_ms):
                    tell(finish(captioning.push(Frame(t_ms, pixels, pixels.shape[1], pixels.shape[0]), Stopwatch())))
                    if captioning.keypoints and (hint := hinter(captioning.keypoints, pixels)):
                        say(_WAITING if hint == "ok" else HINTS[hint])
        except SignserveError as error:
            if not finals:
                raise
            typer.echo(f"signserve: {error}", err=True)  # what was captioned so far is kept
        tell(finish(captioning.flush(Stopwatch())))
    return Transcript(model=captioning.model.manifest.name, captions=finals)
