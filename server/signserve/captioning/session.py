"""One live stream, from a websocket or a local camera: a frame in, the protocol's messages out."""

from dataclasses import dataclass
from typing import Any

from signserve.captioning.configuration import Configuration
from signserve.captioning.corrections import RecentKeypoints
from signserve.captioning.hints import Hinter
from signserve.captioning.pipeline import CaptionPipeline
from signserve.captioning.rate import StreamRate
from signserve.errors import SignserveError
from signserve.keypoints.formats.json_frame import frame_parts, parse_message
from signserve.keypoints.formats.packed_frame import unpack
from signserve.keypoints.track import no_points
from signserve.media.frame import Frame
from signserve.media.image import read_image
from signserve.protocol import (
    Configured,
    FrameMessage,
    Hint,
    KeypointsMessage,
    Notice,
    PackedKeypointsMessage,
    PictureMessage,
    Ready,
    ServerMessage,
)
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.settings import Settings

# This many stale frames running, and by this much, mean that the client's clock was set back.
_STALE_FRAMES_BEFORE_RESTART = 5
_CLOCK_JUMP_MS = 2000


@dataclass(frozen=True)
class Outcome:
    """`used` is False for a frame that was passed over on purpose."""

    used: bool
    messages: list[ServerMessage]


class StreamSession:
    """It knows no sockets. `stopwatch` has the times of the last `push` or `flush`.

    `pipeline` was made for `configuration`. `recent` stays empty unless the stream `may_correct`.
    """

    def __init__(
        self, pipeline: CaptionPipeline, configuration: Configuration, settings: Settings, *, may_correct: bool = True
    ) -> None:
        self.recent = RecentKeypoints()
        self._may_correct = may_correct
        self.pipeline = pipeline
        self.configuration = configuration
        self.rate = StreamRate(pipeline.fps)
        self.stopwatch = Stopwatch()
        self._settings = settings
        self._stale_frames = 0
        self._last_ms = float("-inf")
        self._hinter = Hinter(pipeline.options.reads_signs)
        self._time_hint: Hint | None = None

    @property
    def unseen_ms(self) -> float:
        """How long nobody has been in view."""
        return self._hinter.unseen_ms

    def ready(self, warnings: list[Notice]) -> Ready:
        """A stream's first message."""
        pipeline, max_bytes = self.pipeline, self._settings.max_frame_bytes
        return Ready(
            model=pipeline.model_name,
            fps=pipeline.fps,
            max_frame_bytes=max_bytes,
            warnings=warnings + self.configuration.warnings,
        )

    def skip(self, sent: FrameMessage | Frame, *, is_overtaken: bool = False) -> bool:
        """Whether the frame is passed over unread. Any other is for `push`.

        A frame is passed over if it comes sooner than is wanted, or if it `is_overtaken` by the next on a busy server.
        """
        if sent.t_ms is None or sent.t_ms <= self._last_ms:
            return False
        self._time_hint = self._time_hint or self._hinter.on_time(sent.t_ms)
        is_picture = isinstance(sent, PictureMessage | Frame)
        if (not is_overtaken and self.rate.accept(sent.t_ms, is_picture=is_picture)) or self._time_hint:
            return False
        self._last_ms = sent.t_ms
        self._stale_frames = 0
        self.stopwatch = Stopwatch()
        return True

    def push(self, sent: FrameMessage | Frame) -> Steps[Outcome]:
        """A bad frame raises, and the stream can go on.

        For a client's message, the first step neither decodes a picture nor runs a network, and nor does `flush`'s.
        """
        self.stopwatch = Stopwatch()
        parsed = parse_message(sent.fields) if isinstance(sent, KeypointsMessage) else sent
        if (t_ms := sent.t_ms) is None:
            raise bad_time()
        if isinstance(parsed, PackedKeypointsMessage):
            parsed = [unpack(parsed, t_ms)]
        messages = yield from self._check_time(t_ms)
        frame = (yield from self._decode(parsed.content, t_ms)) if isinstance(parsed, PictureMessage) else parsed
        captions = yield from self.pipeline.push(frame, self.stopwatch, self.rate.rate_share)
        self._last_ms = t_ms
        if self._time_hint:
            messages.append(self._time_hint)
            self._time_hint = None
        if captions is None:
            return Outcome(False, messages)
        messages += captions
        keypoints = self.pipeline.keypoints
        if keypoints and self._may_correct:
            self.recent.add(keypoints)
        pixels = frame.pixels if isinstance(frame, Frame) else None
        if keypoints and (hint := self._hinter(keypoints, pixels, self.pipeline.preparer.fault)):
            messages.append(hint)
        return Outcome(True, messages)

    def flush(self) -> Steps[list[ServerMessage]]:
        self.stopwatch = Stopwatch()
        return list((yield from self.pipeline.flush(self.stopwatch)))

    def configure(self, pipeline: CaptionPipeline, configuration: Configuration) -> Steps[list[ServerMessage]]:
        """Ends what is under way, and goes on with the new pipeline."""
        messages = yield from self.flush()
        yield None  # closing a tracker may take a moment
        pipeline.take_over(self.pipeline)
        self._hinter.needs_body = pipeline.options.reads_signs
        self.pipeline, self.configuration = pipeline, configuration
        self.rate.full_fps = pipeline.fps
        return [*messages, Configured(warnings=configuration.warnings)]

    def close(self) -> None:
        self.pipeline.close()

    def latest_keypoints(self) -> dict[str, Any]:
        """As an `ack` has them."""
        keypoints = self.pipeline.keypoints
        return frame_parts(keypoints.points if keypoints else no_points())

    def _decode(self, content: bytes, t_ms: float) -> Steps[Frame]:
        yield None
        with self.stopwatch("decode"):
            try:
                return read_image(content, t_ms, self._settings.max_pixels)
            except SignserveError:
                self.rate.restart()  # or a bad frame's time would hold back the good ones
                raise

    def _check_time(self, t_ms: float) -> Steps[list[ServerMessage]]:
        if t_ms > self._last_ms:
            self._stale_frames = 0
            return []
        self._stale_frames += 1
        if self._stale_frames < _STALE_FRAMES_BEFORE_RESTART or t_ms > self._last_ms - _CLOCK_JUMP_MS:
            raise SignserveError("stale_frame", f"The frame is not later than the last, at {self._last_ms:g} ms.")
        # The client's clock was set back, or one frame was stamped far ahead. Carry on in the new time.
        messages = yield from self.flush()
        self.pipeline.close()
        self.rate.restart()
        self._last_ms = float("-inf")
        self._hinter = Hinter(self.pipeline.options.reads_signs)
        self.recent = RecentKeypoints()
        return messages


def bad_time() -> SignserveError:
    return SignserveError("bad_time", "The frame's time must be a finite number of milliseconds.")
