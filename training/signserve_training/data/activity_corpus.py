"""What a tagger learns from: recordings of signs, of fluent signing, of letters, and of people who do not sign."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.track import Floats
from signserve.recognition.features.frames import frame_skeletons, is_raised
from signserve_training.data.dataset import Clip
from signserve_training.data.fingerprint import Fingerprint
from signserve_training.data.hands.corpus import SpellingData, read_folder, track_of
from signserve_training.data.readers.hand_shapes import read_hand_shapes
from signserve_training.data.splits import with_few_takes
from signserve_training.data.summary import announced
from signserve_training.recipe import TaggerData

FPS = 15  # of the recordings in memory
_MIN_RAISED = 4  # frames


@dataclass(frozen=True)
class ActivityData:
    """Each kind's clips, by the name of their folder."""

    signs: dict[str, list[Clip]]
    sentences: dict[str, list[Clip]]
    gestures: dict[str, list[Clip]]
    spelling: SpellingData

    def fingerprint(self) -> Fingerprint:
        kinds = (self.signs, self.sentences, self.gestures)
        clips = [clip for kind in kinds for some in kind.values() for clip in some]
        own = Fingerprint.of(clips, [(clip.name, clip.gloss, clip.split) for clip in clips])
        spelling = self.spelling.fingerprint()
        return Fingerprint(own.labels + spelling.labels, own.content + spelling.content)


def read_activity_data(folder: Path, options: TaggerData) -> ActivityData:
    found = {
        Path(name).name: announced(read_folder(folder / name, options.encoding), folder / name)
        for name in options.takes
    }
    data = ActivityData(
        {name: with_few_takes(each.clips, options.most_takes) for name, each in found.items()},
        {name: each.signing for name, each in found.items()},
        {name: each.non_signs for name, each in found.items()},
        SpellingData(read_hand_shapes(folder / options.shapes), [c for each in found.values() for c in each.letters]),
    )
    for what, kind in (("signs", data.signs), ("people who talk or idle", data.gestures)):
        if not any(clip.split == "train" for clips in kind.values() for clip in clips):
            raise SignserveError("too_little_data", f"A tagger needs recordings of {what} in the `train` split.")
    return data


def recordings(clips: Sequence[Clip], split: str) -> list[Floats]:
    """Each clip's (frames, 52, 2) at `FPS`, from its first raised hand to its last. One with too few is left out."""
    found = []
    for track in (track_of(clip) for clip in clips if clip.split == split):
        times = np.arange(track.t_ms[0], track.t_ms[-1] + 1, 1000 / FPS)
        nearest = np.interp(times, track.t_ms, np.arange(len(track.t_ms))).round().astype(int)
        skeletons = frame_skeletons(track.points[nearest], track.width / track.height)
        if len(raised := np.flatnonzero(is_raised(skeletons))) >= _MIN_RAISED:
            found.append(skeletons[raised[0] : raised[-1] + 1].copy())
    return found
