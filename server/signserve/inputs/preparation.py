"""Makes each frame, of a stream or of a file, into the signer's keypoints."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from signserve.keypoints.signer import SignerPicker
from signserve.keypoints.track import Keypoints, unmirror
from signserve.keypoints.turns import NewRater, Rater
from signserve.media.frame import Frame
from signserve.recognition.tagger import Tagger, Tags
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import InputOptions, Region
from signserve.tracking.extractors import Extractor

RawFrame = Frame | Sequence[Keypoints]  # a picture, or the keypoints that another tracker gave for everyone in one
OpenExtractor = Callable[[bool, Region | None, NewRater], Extractor]  # for spelling or not, and for a region


class FramePreparer:
    """It follows one scene, in rising time. Without `open_extractor`, it takes no pictures.
    `tagger` is asked for only once several people are in view, and never for spelling alone.

    `fault` says why the last frame's keypoints cannot be a person's. That frame was then given as nobody's.
    """

    def __init__(
        self,
        options: InputOptions,
        open_extractor: OpenExtractor | None = None,
        tagger: Callable[[], Tagger | None] = lambda: None,
    ) -> None:
        self.fault: str | None = None
        self._options = options
        self._open_extractor = open_extractor
        self._extractor: Extractor | None = None
        self._tagger = tagger
        self._pick = SignerPicker(options.search_region, self._new_rater, spelling=options.reads_spelling)

    def __call__(self, frame: RawFrame, stopwatch: Stopwatch, rate_share: float = 1) -> Steps[Keypoints]:
        if isinstance(frame, Frame):
            with stopwatch("track"):
                keypoints = yield from self._opened().step(frame, rate_share)
            self.fault = None
        else:
            keypoints = yield from self._pick(frame)
            self.fault = self._pick.fault
        return replace(keypoints, points=unmirror(keypoints.points)) if self._options.mirrored else keypoints

    def close(self) -> None:
        """Lets go of the signer. A later picture starts the tracker anew."""
        if self._extractor:
            self._extractor.close()
        self._extractor = None

    def _opened(self) -> Extractor:
        assert self._open_extractor, "pictures need a tracker"
        if self._extractor is None:
            self._extractor = self._open_extractor(
                self._options.reads_spelling, self._options.search_region, self._new_rater
            )
        return self._extractor

    def _new_rater(self) -> Rater | None:
        tagger = self._tagger() if self._options.reads_signs else None
        return Tags(tagger).rate if tagger else None
