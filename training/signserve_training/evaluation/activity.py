"""Scores a tagger's bundle with the server's own code."""

from typing import Any

from numpy.typing import ArrayLike

from signserve.keypoints.track import Floats
from signserve.recognition.tagger import Tag, Tagger
from signserve.runtime.steps import run_steps
from signserve_training.data.activity_corpus import ActivityData
from signserve_training.tasks.activity.shares import tag_shares


def served_shares(tagger: Tagger, data: ActivityData, split: str) -> dict[str, Any]:
    def score(skeletons: Floats) -> ArrayLike:
        stream = tagger.stream()
        outputs = [output for skeleton in skeletons for output in run_steps(stream.push(skeleton))]
        return [output.log_probs for output in outputs + run_steps(stream.flush())]

    return tag_shares(data, split, tagger.manifest.fps, score)


def share_table(rows: dict[str, Any]) -> list[list[str]]:
    """With a header."""
    tags = [tag.name.lower() for tag in (Tag.GESTURE, Tag.SIGNING, Tag.SPELLING)]
    body = [[name, str(row["seconds"]), *(f"{row[tag]:.1%}" for tag in tags)] for name, row in rows.items()]
    return [["Recordings", "Seconds with a hand up", *(f"Tagged {tag}" for tag in tags)], *body]
