"""How `/verify` judges right attempts, other signs and planted mistakes, and if demonstrations are recognised."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import signserve
from benchmarks.accuracy.mistakes import MISTAKES
from benchmarks.documents import track_document
from benchmarks.figures import Table, share
from benchmarks.run import Run
from signserve.bundles.bundle import open_bundle
from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve.library import Library
from signserve.recognition.alphabet import LETTERS
from signserve.schemas import SpellingMode
from signserve_training.data.dataset import Clip
from signserve_training.data.hands.corpus import read_folder, track_of

Attempts = Sequence[tuple[Track, str]]

_OTHERS = 5


def nearest_other(library: Library, document: dict[str, Any], gloss: str) -> str | None:
    """The second likeliest `everyday` sign, if the first is the right one."""
    signs = [{guess.gloss, *guess.also} for guess in library.predict(document, vocabulary="everyday").predictions]
    return next((min(other) for other in signs[1:] if gloss in signs[0] and not other & signs[0]), None)


def judge(library: Library, attempts: Attempts, glosses: Sequence[str]) -> tuple[dict[str, str], Attempts]:
    """How they fare as their own signs and as others, and those that match."""
    rng = random.Random(0)
    right, wrong, near = [], [], []
    for track, gloss in attempts:
        document = track_document(track)
        right.append(library.verify(document, gloss))
        others = rng.sample(sorted(set(glosses) - {gloss}), _OTHERS)
        wrong += [library.verify(document, other).match for other in others]
        near += [library.verify(document, nearest)] if (nearest := nearest_other(library, document, gloss)) else []
    figures = {
        "Attempts": f"{len(right)}",
        "Match their own sign": share(each.match for each in right),
        "Are wrongly told of a rival": share(bool(each.rival) for each in right),
        "Are told of a mistake": share(bool(each.feedback) for each in right),
        "Match another that is drawn at random": share(wrong),
        "Match the `everyday` sign most like them": share(each.match for each in near) if near else "–",
    }
    return figures, [attempt for attempt, answer in zip(attempts, right, strict=True) if answer.match]


def plant_mistakes(library: Library, matched: Attempts) -> Table:
    table = Table("mistakes", ["Mistake", "Attempts", "Fail", "Are told of that mistake", "Are told of another"])
    for aspect, mistake in MISTAKES.items():
        answers = []
        for track, gloss in matched:
            with suppress(SignserveError):  # a mistake may leave a hand far from its arm, which is refused
                answers += [library.verify(track_document(spoilt), gloss)] if (spoilt := mistake(track)) else []
        named = [{note.aspect for note in answer.feedback} for answer in answers]
        told = share(aspect in each for each in named), share(bool(each - {aspect}) for each in named)
        table.add(f"`{aspect}`", len(answers), share(not answer.match for answer in answers), *told)
    return table


def demonstrations(library: Library, glosses: Sequence[str], vocabulary: str | None) -> tuple[int, int, str]:
    """How many words there are, how many are shown, and the share of those that are recognised."""
    recognised = []
    for gloss in glosses:
        try:
            shown = library.demonstration(gloss)
        except SignserveError:
            continue
        spelling: SpellingMode = "off" if not shown["spelled"] else "digits" if gloss.isdecimal() else "only"
        answer = library.predict(shown, vocabulary=vocabulary, spelling=spelling)
        recognised.append(gloss in (answer.gloss, *answer.also))
    return len(glosses), len(recognised), f"{sum(recognised) / len(recognised):.0%}"


def takes(clips: Sequence[Clip]) -> Attempts:
    return [(track_of(clip), clip.gloss) for clip in clips]


def measure(run: Run) -> Iterator[Table]:
    manifest = open_bundle(run.model).manifest
    everyday = manifest.vocabularies["everyday"]
    letters = [clip for clip in read_folder(run.data / "home", None).letters if clip.split == run.split]
    with signserve.load(run.model) as library:
        studio, matched = judge(library, takes([c for c in run.clips("wlasl") if c.gloss in everyday]), everyday)
        groups = {"Beginners at home": judge(library, takes(run.clips("home")), everyday)[0], "Studio signers": studio}
        if letters:
            groups["One beginner's letters"] = judge(library, takes(letters), [clip.gloss for clip in letters])[0]
        yield Table("verify", ["Right attempts", *groups], [[k, *(g[k] for g in groups.values())] for k in studio])
        yield plant_mistakes(library, matched)
        shown = Table("demonstrations", ["Words", "In all", "With a demonstration", "Recognised from it"])
        shown.add("Letters, and numbers to 99", *demonstrations(library, [*LETTERS, *map(str, range(100))], None))
        shown.add("`everyday`", *demonstrations(library, everyday, "everyday"))
        shown.add("All signs", *demonstrations(library, manifest.glosses, None))
        yield shown
