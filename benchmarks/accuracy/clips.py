"""Single signs sent as clips, by each group of people."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import signserve
from benchmarks.documents import track_document
from benchmarks.figures import Table, percent, share
from benchmarks.run import Run, signs_of
from signserve.errors import SignserveError
from signserve.interface import ClipLike
from signserve.library import Library
from signserve_training.data.hands.corpus import track_of

Labelled = list[tuple[ClipLike, list[str]]]


def outcome(library: Library, clip: ClipLike, words: list[str], vocabulary: str | None) -> tuple[bool, bool, bool]:
    """Whether the likeliest sign is right, and whether the answer, which may be declined, is right or is wrong."""
    try:
        answer = library.predict(clip, vocabulary=vocabulary)
    except SignserveError:
        return False, False, False
    is_right = any({guess.gloss, *guess.also}.intersection(words) for guess in answer.predictions[:1])
    return is_right, is_right and bool(answer.gloss), not is_right and bool(answer.gloss)


def measure(run: Run) -> Iterator[Table]:
    def keypoints(folder: str, split: str | None = None) -> Labelled:
        return [(track_document(track_of(clip)), [clip.gloss]) for clip in run.clips(folder, split)]

    table = Table("clips", ["People", "Vocabulary", "Clips", "Top-1", "Answered right", "Answered wrong"])
    with signserve.load(run.model) as library:
        studio: Labelled = [(library.keypoints(path), [gloss]) for path, gloss in run.videos()]
        lessons: Labelled = [(path, signs_of(text)[0]) for path, text in run.lessons("word")]
        by_word = defaultdict(list)
        for clip, words in (home := keypoints("home")):
            by_word[words[0]].append(outcome(library, clip, words, "everyday"))
        means = [[fmean(each) for each in zip(*own, strict=True)] for own in by_word.values()]
        figures = (percent((mean, 1) for mean in each) for each in zip(*means, strict=True))
        table.add(f"Beginners at home, {len(by_word)} words", "`everyday`", len(home), *figures)
        for people, clips, vocabularies in (
            ("One person's home videos", lessons, [None]),
            ("Deaf signers with a phone in one hand", keypoints("phones", "val"), [None]),
            ("WLASL's signers, as videos", studio, ["wlasl100", None]),
            ("Other studio signers", keypoints("wlasl_extra"), ["wlasl100", None]),
        ):
            for vocabulary in vocabularies:
                found = [outcome(library, clip, words, vocabulary) for clip, words in clips]
                shown = f"`{vocabulary}`" if vocabulary else "All signs"
                table.add(people, shown, len(clips), *map(share, zip(*found, strict=True)))
    yield table
