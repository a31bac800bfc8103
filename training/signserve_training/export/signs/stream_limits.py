"""The confidence that a stream's caption needs. People act on captions, so it is the lowest that keeps to three limits.

A figure is only an estimate of what other people will get, so it must keep to its limit by one standard error.

Silence keeps to any limit. So no threshold may cost more than half of the right captions, and where the limits need
that, the one that comes nearest to them is taken. A limit that could not be measured is given a margin instead.
"""

import math
from dataclasses import dataclass

from signserve.keypoints.track import Floats

EVEN_ODDS = 0.5  # under this, a caption is likelier wrong than right
_THRESHOLDS = [step / 100 for step in range(50, 99)]
_MIN_KEPT = 0.5  # of the right captions
_KEPT_IF_UNMEASURED = 0.8
_LIMITS = {
    "wrong captions for 100 signs": 15,
    "captions of signs from outside for 100 inside": 6,
    "false captions a minute while nobody signs": 1,
}


@dataclass(frozen=True)
class StreamTrial:
    """Confidences in vocabularies of one size.

    `right`, `wrong` and `outside` have each clip's highest of that kind, or 0. `false` has every one in the `minutes`.
    """

    right: Floats
    wrong: Floats
    outside: Floats
    outside_per_inside: float  # the signs that are expected from outside the vocabulary, for each one inside
    false: Floats
    minutes: float

    def thresholds(self) -> tuple[float, float]:
        """For any stream, and for one that has nothing but the vocabulary's signs."""
        usable = self._keeping(_MIN_KEPT)
        inside = min(usable, key=lambda threshold: self._excesses(threshold)[0])
        if None in self._figures(EVEN_ODDS):
            usable = usable[len(self._keeping(_KEPT_IF_UNMEASURED)) - 1 :]
        return min(usable, key=lambda threshold: sum(self._excesses(threshold))), inside

    def notes(self, threshold: float) -> list[str]:
        """Nothing if all is well."""
        faults = [
            f"The limit of {limit} {what} was "
            + ("not measured." if figure is None else f"not met: it gives up to {figure:.1f}.")
            for (what, limit), figure in zip(_LIMITS.items(), self._figures(threshold), strict=True)
            if figure is None or figure > limit
        ]
        right = float((self.right >= threshold).mean())
        summary = (
            f"a stream's threshold is {threshold:.2f}, which captions {right:.0%} of the validation clips rightly."
        )
        return [" ".join([summary, *faults])] if faults or right < _MIN_KEPT else []

    def _keeping(self, share: float) -> list[float]:
        """The thresholds that keep this share of the right captions that the lowest gives, if it gives any."""
        wanted = max(share * (self.right >= EVEN_ODDS).sum(), 1)
        return [threshold for threshold in _THRESHOLDS if (self.right >= threshold).sum() >= wanted] or [EVEN_ODDS]

    def _figures(self, threshold: float) -> list[float | None]:
        """In the order of the limits, each with its margin. None for one that there is nothing to measure on."""

        def at_most(confidences: Floats) -> float:
            """Each column is the same clips in another vocabulary, and adds no certainty."""
            count = float((confidences >= threshold).sum())
            return count + math.sqrt(count * (confidences.shape[1] if confidences.ndim > 1 else 1))

        outside = 100 * self.outside_per_inside * at_most(self.outside) / max(self.outside.size, 1)
        return [
            100 * at_most(self.wrong) / self.wrong.size,
            outside if self.outside.size or not self.outside_per_inside else None,
            at_most(self.false) / self.minutes if self.minutes else None,
        ]

    def _excesses(self, threshold: float) -> list[float]:
        pairs = zip(self._figures(threshold), _LIMITS.values(), strict=True)
        return [max((figure or 0) / limit - 1, 0) for figure, limit in pairs]
