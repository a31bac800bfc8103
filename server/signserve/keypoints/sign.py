"""One sign, cut out of a track and cleaned, and its sampling at a model's frame count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from signserve.errors import SignserveError
from signserve.keypoints import skeleton
from signserve.keypoints.skeleton import BODY, EYES, HANDS, KNUCKLES, MOUTH, REST_LINE, length
from signserve.keypoints.track import Floats, Track

STEP_MS = 40.0
MAX_STEPS = 750  # a longer stretch is sampled more coarsely, so memory does not grow with a gap in time
MAX_BRIDGE_MS = 450.0
BRISK = 0.06  # shoulder widths a step, above which movement earns no more samples
STILL_SHARE = 0.8  # the samples that a held hand earns, against 1 more for a brisk one
_MARKS = 64
_SHARES = np.linspace(0, 1, _MARKS)
USUAL_FACE = np.array([[0.1, -0.68], [-0.1, -0.68], [0.08, -0.46], [-0.08, -0.46]], np.float32)


class NoSignError(SignserveError):
    """The track shows nothing to recognise. `code` is `no_person` or `no_hands`."""


@dataclass(frozen=True)
class Sign:
    """`skeletons` is (steps, 52, 2), evenly timed. `picture` is the (2, 2) offset and scale back to fractions."""

    skeletons: Floats
    picture: Floats
    start_ms: float
    end_ms: float

    def between(self, start_ms: float, end_ms: float) -> "Sign":
        """The part between two times, of at least two steps."""
        last_step = len(self.skeletons) - 1
        per_ms = last_step / max(self.end_ms - self.start_ms, 1e-3)
        first = min(max(round((start_ms - self.start_ms) * per_ms), 0), last_step - 1)
        last = max(round((end_ms - self.start_ms) * per_ms), first + 1)
        return Sign(self.skeletons[first : last + 1], self.picture, start_ms, end_ms)


def find_sign(track: Track) -> Sign:
    """Cuts off the rests before and after, bridges short gaps, and leaves out a hand while it rests."""
    aspect = track.width / track.height
    points = skeleton.in_picture_heights(track.points, aspect)
    frame = skeleton.shoulder_frame(points)
    if frame is None:
        raise NoSignError("no_person", "Nobody is in view. The signer's head and both shoulders must show.")
    origin, unit = frame
    points = (points - origin) / np.float32(unit)
    whole = _is_whole(skeleton.hands_of(points))
    if not whole.any():
        raise NoSignError("no_hands", "No hands are in view. Move back, or raise the hands into the picture.")
    heights = np.where(whole, points[:, KNUCKLES, 1], np.inf)
    # A sign made wholly at the waist moves the line down with it.
    rest_line = max(REST_LINE, float(heights.min()) + 0.2)
    raised = _main_stretch(track.t_ms[(heights < rest_line).any(1)])

    steps = min(max(round(float(raised[-1] - raised[0]) / STEP_MS) + 1, 2), MAX_STEPS)
    times = np.linspace(raised[0], raised[-1], steps)
    # A part that is missing from some frames is then done again, alone.
    result = _between_frames(track.t_ms, points, times, MAX_BRIDGE_MS, slice(BODY.start))
    for side, hand in enumerate(HANDS):
        if not whole[:, side].all():
            result[:, hand] = _interpolate(track.t_ms, points[:, hand], whole[:, side], times, MAX_BRIDGE_MS)
        result[result[:, KNUCKLES[side], 1] > rest_line + 1e-3, hand] = np.nan
    if not np.isfinite(points[:, BODY]).all():
        for pair in (slice(start, start + 2) for start in range(BODY.start, BODY.stop, 2)):
            result[:, pair] = _interpolate(track.t_ms, points[:, pair], _is_whole(points[:, pair]), times, np.inf)
    face = result[:, EYES.start : MOUTH.stop]
    np.copyto(face, USUAL_FACE, where=np.isnan(face))
    picture = (np.array([origin, [unit, unit]]) / (aspect, 1)).astype(np.float32)
    return Sign(result, picture, float(raised[0]), float(raised[-1]))


def _is_whole(parts: Floats) -> NDArray[np.bool_]:
    """Whether each of (..., n, 2) has all its points."""
    return np.asarray(np.isfinite(parts).all((-1, -2)))


def _main_stretch(times: Floats) -> Floats:
    """`times` without the stray glimpses of a hand that come well before or after the sign."""
    breaks = np.flatnonzero(times[1:] - times[:-1] > MAX_BRIDGE_MS) + 1
    if not len(breaks):
        return times
    runs = np.split(times, breaks)
    longest = max(run[-1] - run[0] for run in runs)
    return np.concatenate([run for run in runs if run[-1] - run[0] >= longest / 4])


def _interpolate(t_ms: Floats, points: Floats, seen: NDArray[np.bool_], times: Floats, max_gap_ms: float) -> Floats:
    """(frames, n, 2) at `times`, from the frames that are `seen`. NaN inside longer gaps."""
    if not seen.any():
        return np.full((len(times), *points.shape[1:]), np.nan, np.float32)
    return _between_frames(t_ms[seen], points[seen], times, max_gap_ms, slice(None))


def _between_frames(known: Floats, points: Floats, times: Floats, max_gap_ms: float, bounded: slice) -> Floats:
    """`max_gap_ms` holds for the points that are `bounded`."""
    position = np.interp(times, known, np.arange(len(known)))
    before, after = position.astype(int), np.ceil(position).astype(int)
    share = (position - before).astype(np.float32)[:, None, None]
    result: Floats = points[before] * (1 - share) + points[after] * share
    covers_all = known[0] <= times[0] and times[-1] <= known[-1]
    if max_gap_ms < np.inf and not (covers_all and (known[1:] - known[:-1]).max(initial=0) <= max_gap_ms):
        far = np.minimum(np.abs(times - known[before]), np.abs(times - known[after])) > STEP_MS
        result[far & ((known[after] - known[before] > max_gap_ms) | (before == after)), bounded] = np.nan
    return result


def _marks(skeletons: Floats, starts: NDArray[np.intp], lengths: NDArray[np.intp]) -> Floats:
    """For signs that lie end to end, the steps of each at which equal shares of it are done.

    A hold counts for less than movement does.
    """
    hands = skeleton.hands_of(skeletons)
    steps = np.arange(len(skeletons))
    ends = starts + lengths - 1
    # Over three steps, so that a tracker's jitter and frame rate matter little.
    earlier = np.maximum(steps - 1, starts.repeat(lengths))
    later = np.minimum(steps + 2, ends.repeat(lengths))
    speed = np.fmax(np.fmax(*(length(hands[later] - hands[earlier]).mean(-1) / 3).T), 0)
    done = np.concatenate([[0], np.cumsum(STILL_SHARE + np.minimum(speed[:-1] / BRISK, 1), dtype=np.float64)])
    shares = done[starts, None] + (done[ends] - done[starts])[:, None] * _SHARES
    marks: Floats = np.clip(np.interp(shares, done, steps), starts[:, None], ends[:, None]) - starts[:, None]
    return marks


class SignTable:
    """Signs packed together, so that any of them can be sampled at any moments in one step."""

    def __init__(self, signs: Sequence[Sign]) -> None:
        self._skeletons = np.concatenate([sign.skeletons for sign in signs])
        lengths = np.array([len(sign.skeletons) for sign in signs])
        self._starts = np.cumsum(lengths) - lengths
        self._marks = _marks(self._skeletons, self._starts, lengths)
        self.pictures = np.stack([sign.picture for sign in signs])

    def __len__(self) -> int:
        return len(self._starts)

    def sample(self, rows: NDArray[np.intp], progress: Floats) -> Floats:
        """(rows, frames, 52, 2) at `progress`, which is (rows, frames) from 0 (start) to 1 (end)."""
        mark = np.clip(progress, 0, 1) * (_MARKS - 1)
        low = np.minimum(mark.astype(int), _MARKS - 2)
        first, second = self._marks[rows[:, None], low], self._marks[rows[:, None], low + 1]
        step = np.minimum(first + (second - first) * (mark - low), self._marks[rows, -1:])
        nearest = np.rint(step)
        other = np.where(step > nearest, np.ceil(step), np.floor(step))
        near, far = (self._skeletons[self._starts[rows, None] + at.astype(int)] for at in (nearest, other))
        change = far - near
        change[np.isnan(change)] = 0
        result: Floats = near + change * np.abs(step - nearest).astype(np.float32)[..., None, None]
        return result

    def evenly(self, frames: int) -> Floats:
        """The signs as recognition sees them."""
        return self.sample(np.arange(len(self)), np.tile((np.arange(frames) + 0.5) / frames, (len(self), 1)))
