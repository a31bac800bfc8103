"""How a tagger tags the frames of real recordings in which a hand is up."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from signserve.keypoints.track import Floats
from signserve.recognition.features.frames import is_raised
from signserve.recognition.tagger import Tag
from signserve_training.data.activity_corpus import FPS, ActivityData, recordings

_MOST_RECORDINGS = 200  # of one kind in one folder


def tag_shares(data: ActivityData, split: str, fps: float, score: Callable[[Floats], ArrayLike]) -> dict[str, Any]:
    """For each folder's recordings of each kind. `score` takes (frames, 52, 2), and gives (frames, tags)."""
    kinds = {
        "single signs": (data.signs, [Tag.SIGNING]),
        "fluent signing": (data.sentences, [Tag.SIGNING, Tag.SPELLING]),
        "no signing": (data.gestures, [Tag.REST, Tag.GESTURE]),
    }
    rows = {}
    for kind, (folders, right) in kinds.items():
        for name, clips in folders.items():
            clips = [clip for clip in clips if clip.split == split]
            found = []
            for recording in recordings(clips[:: len(clips) // _MOST_RECORDINGS + 1], split):
                shown = recording[np.arange(0, len(recording), FPS / fps).astype(int)]
                found.append(np.asarray(score(shown)).argmax(1)[is_raised(shown)])
            if found:
                shares = np.bincount(tags := np.concatenate(found), minlength=len(Tag)) / len(tags)
                row = {"seconds": round(len(tags) / fps), "right": round(float(shares[right].sum()), 4)}
                rows[f"{name}, {kind}"] = row | {tag.name.lower(): round(float(shares[tag]), 4) for tag in Tag}
    return rows
