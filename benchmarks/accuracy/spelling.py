"""Errors on real fingerspelling, numbers and sentences.

The spelled words are also played faster than they were made. That thins their frames as quick spelling does, but
does not run their shapes together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.figures import Table, percent, share
from benchmarks.run import Run, signs_of
from signserve.engine import Engine
from signserve.inputs.file import InputFile
from signserve.keypoints.track import Floats
from signserve.media.frame import Frame
from signserve.protocol import CaptionMessage
from signserve.recognition.alphabet import LETTERS, MOVING_LETTERS
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import InputOptions, Options, SpellingMode
from signserve.settings import Settings
from signserve.tracking.tracker import FPS
from signserve_training.augment.spelling.words import names
from signserve_training.data.hands.corpus import busier_hand, read_folder, track_of
from signserve_training.error_rates import errors
from signserve_training.evaluation.replay import Recording, final_captions
from signserve_training.evaluation.spelling import hand_track
from signserve_training.grouping import grouped

SPEEDS = (1, 2)
PACES = (1.2, 3)  # letters a second
BLENDED = 3  # frames between two stitched letters


def frames_of(engine: Engine, path: Path, speed: float = 1) -> list[Frame]:
    with path.open("rb") as file:
        frames = InputFile(file, InputOptions(), engine.settings).frames(FPS / speed, 120, Stopwatch())
        return [replace(frame, t_ms=frame.t_ms / speed) for frame in frames if isinstance(frame, Frame)]


def finals(engine: Engine, recording: Recording, options: Options) -> list[CaptionMessage]:
    return final_captions(engine.pipeline(options).run(), recording)


def letters(captions: list[CaptionMessage]) -> str:
    return "".join(caption.gloss or "" for caption in captions if caption.spelled)


def spelled_words(engine: Engine, run: Run) -> Table:
    table = Table("spelling", ["Spelling", "Words", "Character error rate"])

    def add(name: str, played: Iterable[tuple[str, Recording]]) -> None:
        read = [(word, letters(finals(engine, each, Options(spelling="only")))) for word, each in played]
        table.add(name, len(read), percent((errors(word, got), len(word)) for word, got in read))

    for speed in SPEEDS:
        played = ((word, frames_of(engine, path, speed)) for path, word in run.lessons("spelling"))
        add(f"Real words, at {speed}× their speed", played)
    clips = (clip for clip in read_folder(run.data / "home", None).letters if clip.split == "test")
    takes = grouped(clips, lambda clip: clip.gloss)
    hands = {letter: [busier_hand(track_of(clip)) for clip in clips] for letter, clips in takes.items()}
    rng = np.random.default_rng(0)
    known = names(LETTERS, held_out=True)
    strings = ["".join(rng.choice(list(LETTERS), len(name))) for name in known]
    for (kind, words), pace in product((("names", known), ("random strings", strings)), PACES):
        made = ((word, hand_track(stitched(hands, word, pace, rng), FPS)) for word in words)
        add(f"Stitched {kind}, at {pace} letters a second", made)
    return table


def spelled_clips(engine: Engine, run: Run) -> Table:
    table = Table("spelled_clips", ["Clips", "`spelling`", "Count", "Right", "Declined", "Right among five readings"])
    kinds: list[tuple[str, str, SpellingMode]] = [
        ("Spelled words", "spelling", "only"),
        ("Numbers from 10 to 99", "number", "digits"),
        ("Signs, which should be declined", "word", "only"),
        ("Signs, which should be declined", "word", "digits"),
    ]
    for name, kind, spelling in kinds:
        found = []
        for path, text in run.lessons(kind):
            with path.open("rb") as file:
                answer = engine.predict(file, Options(spelling=spelling)).run()
            found.append((answer.gloss == text, not answer.gloss, any(g.gloss == text for g in answer.predictions)))
        right, declined, listed = map(share, zip(*found, strict=True))
        table.add(
            name, f"`{spelling}`", len(found), *(["–", declined, "–"] if kind == "word" else [right, declined, listed])
        )
    return table


def stitched(hands: dict[str, list[Floats]], word: str, pace: float, rng: Generator) -> Floats:
    """A take of each letter from its middle, or of J and Z all of it, moved to one place. A doubled letter slides."""
    pieces: list[Floats] = []
    for number, letter in enumerate(word):
        take = hands[letter][rng.integers(len(hands[letter]))]
        held = take[len(take) // 2 :][: max(round(FPS / pace) - BLENDED, 2)]
        piece = take[np.linspace(0, len(take) - 1, 12).astype(int)] if letter in MOVING_LETTERS else held
        piece = piece - piece[0, 0] + (0.5 + 0.06 * (word[number - 1 : number] == letter), 0.5)
        pieces += [np.linspace(pieces[-1][-1], piece[0], BLENDED + 2)[1:-1], piece] if pieces else [piece]
    return np.concatenate(pieces)


def sentences(engine: Engine, run: Run) -> Table:
    """A spelled name is one word, which must be exact."""
    by_word, by_letter = [], []
    for path, text in run.lessons("sentence"):
        captions = finals(engine, frames_of(engine, path), Options(spelling="auto", vocabulary="everyday"))
        signs = signs_of(text)
        heard = [next((words[0] for words in signs if each.gloss in words), each.gloss or "") for each in captions]
        by_word.append((errors([words[0] for words in signs], heard), len(signs)))
        if name := "".join(words[0] for words in signs if words[0].isupper()):
            by_letter.append((errors(name, letters(captions)), len(name)))
    table = Table("sentences", ["Figure", "Sentences", "Result"])
    table.add("Word error rate", len(by_word), percent(by_word))
    table.add("Sentences with no error", len(by_word), share(not wrong for wrong, _ in by_word))
    table.add("Character error rate of the spelled names", len(by_letter), percent(by_letter))
    return table


def measure(run: Run) -> Iterator[Table]:
    engine = Engine(Settings(model=[run.model]))
    yield from (spelled_words(engine, run), spelled_clips(engine, run), sentences(engine, run))
