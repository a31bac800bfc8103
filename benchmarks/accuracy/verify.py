"""How `/verify` judges right attempts, other signs and planted mistakes, and whether the demonstrations are recognised.

The studio's clips are WLASL100's videos; home takes and letters are those of `home/`, beside the WLASL folder.
"""

import random
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import signserve
from benchmarks.accuracy.mistakes import MISTAKES
from benchmarks.documents import track_document
from benchmarks.wlasl import arguments, percent, videos
from signserve.bundles.bundle import open_bundle
from signserve.errors import SignserveError
from signserve.inputs.reader import TrackReader
from signserve.keypoints.track import Track
from signserve.library import Library
from signserve.recognition.alphabet import LETTERS
from signserve.schemas import SpellingMode
from signserve.settings import Settings
from signserve_training.data.dataset import Clip
from signserve_training.data.hands.corpus import track_of
from signserve_training.data.readers.keypoint_table import read_keypoint_folder

Attempts = Sequence[tuple[Track, str]]

_OTHERS = 5


def nearest_other(library: Library, document: dict[str, Any], gloss: str) -> str | None:
    """The second likeliest `everyday` sign, if the first is the right one."""
    signs = [{guess.gloss, *guess.also} for guess in library.predict(document, vocabulary="everyday").predictions]
    return next((min(other) for other in signs[1:] if gloss in signs[0] and not other & signs[0]), None)


def judge(library: Library, title: str, attempts: Attempts, glosses: Sequence[str]) -> list[tuple[Track, str]]:
    """Prints how they fare as their own signs and as others, and gives those that match."""
    rng = random.Random(0)
    right, wrong, near = [], [], []
    for track, gloss in attempts:
        document = track_document(track)
        right.append(library.verify(document, gloss))
        others = rng.sample(sorted(set(glosses) - {gloss}), _OTHERS)
        wrong += [library.verify(document, other).match for other in others]
        near += [library.verify(document, nearest)] if (nearest := nearest_other(library, document, gloss)) else []
    print(f"{title}, {len(right)} attempts: {percent([each.match for each in right])} match")
    print(f"  {percent([bool(each.rival) for each in right])} have a rival,", end=" ")
    print(f"{percent([each.reason == 'unsure' for each in right])} are unsure")
    print(f"  as another sign: {percent(wrong)} match")
    if near:
        print(f"  as the nearest sign, {len(near)}: {percent([each.match for each in near])} match,", end=" ")
        print(f"{percent([bool(each.rival) for each in near])} have a rival")
    for aspect in MISTAKES:
        print(f"  told of {aspect}: {percent([aspect in {note.aspect for note in each.feedback} for each in right])}")
    return [attempt for attempt, answer in zip(attempts, right, strict=True) if answer.match]


def plant_mistakes(library: Library, matched: Attempts) -> None:
    for aspect, mistake in MISTAKES.items():
        answers = []
        for track, gloss in matched:
            with suppress(SignserveError):  # a mistake may leave a hand far from its arm, which is refused
                answers += [library.verify(track_document(spoilt), gloss)] if (spoilt := mistake(track)) else []
        named = [{note.aspect for note in answer.feedback} for answer in answers]
        print(
            f"  {mistake.__name__}, {len(answers)}: {percent([not answer.match for answer in answers])} fail,"
            f" {percent([aspect in each for each in named])} are told so,"
            f" {percent([bool(each - {aspect}) for each in named])} are told of something else"
        )


def demonstrations(library: Library, title: str, glosses: Sequence[str], vocabulary: str | None) -> None:
    recognised, matched = [], []
    for gloss in glosses:
        try:
            shown = library.demonstration(gloss)
        except SignserveError:
            continue
        spelling: SpellingMode = "off" if not shown["spelled"] else "digits" if gloss.isdecimal() else "only"
        answer = library.predict(shown, vocabulary=vocabulary, spelling=spelling)
        recognised.append(gloss in (answer.gloss, *answer.also))
        matched.append(library.verify(shown, gloss).match)
    print(
        f"{title}: {len(matched)} of {len(glosses)} are shown; {percent(recognised)} of those are recognised,", end=""
    )
    print(f" and {percent(matched)} match")


def studio_attempts(data: Path, split: str) -> Attempts:
    reader = TrackReader(Settings())
    attempts = []
    for path, gloss in videos(data, split):
        with path.open("rb") as file:
            attempts.append((reader.read(file), gloss))
    return attempts


def takes(clips: Sequence[Clip], split: str) -> Attempts:
    return [(track_of(clip), clip.gloss) for clip in clips if clip.split == split]


def main() -> None:
    parser = arguments(__doc__)
    parts = ["studio", "keypoints", "home", "demonstrations"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    manifest = open_bundle(options.model).manifest
    everyday = manifest.vocabularies["everyday"]
    with signserve.load(options.model) as library:
        if "studio" in options.parts:
            attempts = studio_attempts(options.data, options.split)
            plant_mistakes(library, judge(library, "Studio videos", attempts, manifest.vocabularies["wlasl100"]))
        if "keypoints" in options.parts:
            attempts = takes(read_keypoint_folder(options.data, "signer_split", None).clips, options.split)
            attempts = [attempt for attempt in attempts if attempt[1] in everyday]
            plant_mistakes(library, judge(library, "Studio keypoints of everyday words", attempts, everyday))
        if "home" in options.parts:
            home = read_keypoint_folder(options.data.parent / "home", "signer_split", None)
            plant_mistakes(library, judge(library, "Home takes", takes(home.clips, options.split), everyday))
            if letters := takes(home.letters, options.split):
                judge(library, "Home letters", letters, [gloss for _, gloss in letters])
        if "demonstrations" in options.parts:
            demonstrations(library, "Letters and numbers", [*LETTERS, *map(str, range(100))], None)
            demonstrations(library, "Everyday words", everyday, "everyday")
            demonstrations(library, "All words", manifest.glosses, None)


if __name__ == "__main__":
    main()
