"""Errors on real fingerspelling, numbers and sentences, and what reading spelled words among signs costs.

The spelled words are also played faster than they were made. That thins their frames as quick spelling does, but
does not run their shapes together. The cost is over the test signers' WLASL100 videos, which each mode takes in turn.
"""

import argparse
import csv
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path
from time import thread_time

import numpy as np
from numpy.random import Generator

from benchmarks.wlasl import videos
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
from signserve_training.error_rates import errors, word_errors
from signserve_training.evaluation.replay import Recording, final_captions
from signserve_training.evaluation.spelling import hand_track
from signserve_training.grouping import grouped

SPEEDS = (1, 2, 3)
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


def report_words(engine: Engine, words: list[tuple[Path, str]]) -> None:
    count = sum(len(word) for _, word in words)
    for speed in SPEEDS:
        played = ((frames_of(engine, path, speed), word) for path, word in words)
        wrong = sum(errors(word, letters(finals(engine, frames, Options(spelling="only")))) for frames, word in played)
        print(f"Spelled words at {speed}× their speed: {wrong} errors in {count} letters, {wrong / count:.1%}")


def report_clips(engine: Engine, name: str, clips: list[tuple[Path, str]], spelling: SpellingMode) -> None:
    counts: Counter[str] = Counter()
    for path, text in clips:
        with path.open("rb") as file:
            answer = engine.predict(file, Options(spelling=spelling)).run()
        counts.update(right=answer.gloss == text, declined=answer.gloss is None)
        counts.update(listed=any(guess.gloss == text for guess in answer.predictions))
    figures = "{right} right, {declined} declined; the five likeliest have the right one for {listed}"
    print(f"{len(clips)} {name}, with {spelling}: {figures.format_map(counts)}")


def report_stitched(engine: Engine, home: Path) -> None:
    """Names that the speller never learnt, and strings of their lengths with every letter as likely as another."""
    takes = grouped((clip for clip in read_folder(home, None).letters if clip.split == "test"), lambda clip: clip.gloss)
    hands = {letter: [busier_hand(track_of(clip)) for clip in clips] for letter, clips in takes.items()}
    rng = np.random.default_rng(0)
    known = names(LETTERS, held_out=True)
    strings = ["".join(rng.choice(list(LETTERS), len(name))) for name in known]
    for (kind, words), pace in product((("names", known), ("random strings", strings)), PACES):
        tracks = (hand_track(stitched(hands, word, pace, rng), FPS) for word in words)
        got = [letters(finals(engine, track, Options(spelling="only"))) for track in tracks]
        rate, declined = word_errors(zip(words, got, strict=True))["wer"], got.count("")
        print(f"{len(words)} stitched {kind} at {pace} letters a second: {rate:.1%} errors, {declined} words declined")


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


def report_sentences(engine: Engine, sentences: list[tuple[Path, str]]) -> None:
    """In a reference, `|` parts the words that count as right, `_` joins a gloss's words, and capitals are spelled."""
    totals: Counter[str] = Counter()
    for path, text in sentences:
        captions = finals(engine, frames_of(engine, path), Options(spelling="auto", vocabulary="everyday"))
        name = "".join(word for word in text.split() if word.isupper())
        signs = [word.replace("_", " ").split("|") for word in text.split() if not word.isupper()]
        heard = [caption.gloss or "" for caption in captions if not caption.spelled]
        heard = [next((words[0] for words in signs if gloss in words), gloss) for gloss in heard]
        totals.update(letters=len(name), wrong_letters=errors(name, letters(captions)))
        totals.update(signs=len(signs), wrong_signs=errors([words[0] for words in signs], heard))
    print(
        f"Sentences: {totals['wrong_signs']} errors in {totals['signs']} signs, "
        f"and {totals['wrong_letters']} in {totals['letters']} letters of names"
    )


def report_cost(engine: Engine, paths: list[Path]) -> None:
    seconds = dict.fromkeys(((kind, mode) for kind in ("pictures", "keypoints") for mode in ("off", "auto")), 0.0)
    spelled = 0
    for path in paths:
        with path.open("rb") as file:
            keypoints = engine.reader.read(file)
        inputs: dict[str, Recording] = {"pictures": frames_of(engine, path), "keypoints": keypoints}
        for kind, mode in seconds:
            start = thread_time()
            captions = finals(
                engine, inputs[kind], Options.model_validate({"spelling": mode, "vocabulary": "everyday"})
            )
            seconds[kind, mode] += thread_time() - start
            spelled += kind == "pictures" and bool(letters(captions))
    for kind in ("pictures", "keypoints"):
        print(f"CPU time from {kind}: auto takes {seconds[kind, 'auto'] / seconds[kind, 'off']:.2f}× what off does")
    print(f"{spelled} of these {len(paths)} signs were read as a spelled word")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with lessons/, home/ and wlasl/")
    parser.add_argument("--speller", default="asl-speller")
    options = parser.parse_args()
    engine = Engine(Settings(speller=options.speller))
    with (options.data / "lessons" / "clips.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))

    def lessons(kind: str) -> list[tuple[Path, str]]:
        folder = options.data / "lessons" / "videos"
        return [(folder / f"{row['clip']}.mp4", row["glosses"]) for row in rows if row["kind"] == kind]

    report_words(engine, lessons("spelling"))
    report_clips(engine, "spelled words", [each for each in lessons("spelling") if len(each[1]) > 1], "only")
    report_clips(engine, "numbers", lessons("number"), "digits")
    for mode in ("only", "digits"):
        report_clips(engine, "signs", lessons("word"), mode)
    report_stitched(engine, options.data / "home")
    report_sentences(engine, lessons("sentence"))
    report_cost(engine, [path for path, _ in videos(options.data / "wlasl", "test")])


if __name__ == "__main__":
    main()
