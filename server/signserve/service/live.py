"""The whole pipeline for one stream: a frame in, the protocol's messages out. It knows no sockets."""

from dataclasses import dataclass
from typing import Any

from signserve.errors import SignserveError
from signserve.keypoints.json_format import frame_parts, is_time, parse_message
from signserve.keypoints.track import no_points
from signserve.media.frame import Frame, Pacer
from signserve.media.image import read_image
from signserve.recognition.captions import Caption, Pause
from signserve.runtime.steps import Steps
from signserve.schemas import Options
from signserve.service.captioning import Captioning
from signserve.service.engine import Engine
from signserve.service.hints import HINTS, Hinter
from signserve.service.stopwatch import Stopwatch

Message = dict[str, Any]

_STALE_FRAMES_BEFORE_RESTART = 5
_CLOCK_JUMP_MS = 2000


@dataclass(frozen=True)
class Picture:
    t_ms: float
    content: bytes


@dataclass(frozen=True)
class Outcome:
    """`used` is False for a frame passed over on purpose. `keypoints` are the latest either way."""

    used: bool
    keypoints: dict[str, Any] | None
    messages: list[Message]


class LiveSession:
    def __init__(self, engine: Engine, options: Options, *, echo_keypoints: bool = False) -> None:
        self._max_pixels, self._echoing = engine.settings.max_pixels, echo_keypoints
        self.captioning = Captioning(engine, options)
        self._stale_frames, self._share = 0, 1.0
        self.stopwatch = Stopwatch()
        self._start_clock()

    def _start_clock(self) -> None:
        self._last_ms, self._hinter = float("-inf"), Hinter()
        self._pacer = Pacer(self.captioning.fps * self._share)

    def economise(self, share: float, *, thin: bool = True) -> None:
        """From now on, does the work of this share of the full rate. With `thin`, frames beyond it are passed over."""
        self._share = share if thin else 1
        self._pacer.fps = self.captioning.fps * self._share
        self.captioning.economise(share)

    def pass_over(self, sent: Picture | Message) -> Outcome | None:
        """The outcome of a frame that comes sooner than is wanted, unread. Any other is for `push`."""
        t_ms: Any = sent.t_ms if isinstance(sent, Picture) else sent.get("t_ms")
        paced = isinstance(sent, Picture) or self._share < 1
        if not (paced and is_time(t_ms) and t_ms > self._last_ms) or self._pacer.wants(t_ms):
            return None
        self._last_ms, self._stale_frames, self.stopwatch = t_ms, 0, Stopwatch()
        return Outcome(False, self._echo(), [])

    def push(self, sent: Picture | Message) -> Steps[Outcome]:
        """Takes a picture or a `keypoints` message. A bad one raises, and the stream can go on.

        Its first step neither decodes nor infers, and nor does `flush`'s.
        """
        self.stopwatch = Stopwatch()
        parsed = sent if isinstance(sent, Picture) else parse_message(sent)
        messages = yield from self._check_time(parsed.t_ms)
        frame = (yield from self._decode(parsed)) if isinstance(parsed, Picture) else parsed
        events = yield from self.captioning.push(frame, self.stopwatch)
        self._last_ms, keypoints = parsed.t_ms, self.captioning.keypoints
        messages += map(_message, events or ())
        if events is not None and keypoints:
            hint = self._hinter(keypoints, frame.pixels if isinstance(frame, Frame) else None)
            messages += [{"type": "hint", "code": hint, "message": HINTS[hint]}] if hint else []
        return Outcome(events is not None, self._echo(), messages)

    def flush(self) -> Steps[list[Message]]:
        self.stopwatch = Stopwatch()
        return list(map(_message, (yield from self.captioning.flush(self.stopwatch))))

    def _echo(self) -> dict[str, Any] | None:
        keypoints = self.captioning.keypoints
        return frame_parts(keypoints.points if keypoints else no_points()) if self._echoing else None

    def _decode(self, picture: Picture) -> Steps[Frame]:
        yield None
        with self.stopwatch("decode"):
            try:
                return read_image(picture.content, picture.t_ms, self._max_pixels)
            except SignserveError:
                self._pacer = Pacer(self._pacer.fps)  # or a bad frame's time would hold back the good ones
                raise

    def _check_time(self, t_ms: float) -> Steps[list[Message]]:
        if not is_time(t_ms):
            raise SignserveError("bad_time", "The frame's time must be a finite number of milliseconds.")
        if t_ms > self._last_ms:
            self._stale_frames = 0
            return []
        self._stale_frames += 1
        if self._stale_frames < _STALE_FRAMES_BEFORE_RESTART or t_ms > self._last_ms - _CLOCK_JUMP_MS:
            raise SignserveError("stale_frame", f"The frame is not later than the last, at {self._last_ms:g} ms.")
        # The client's clock was set back, or one frame was stamped far ahead. Carry on in the new time.
        messages = yield from self.flush()
        self.captioning.close()
        self._start_clock()
        return messages


def _message(event: Caption | Pause) -> Message:
    return {"type": "pause"} if isinstance(event, Pause) else event.message().model_dump()
