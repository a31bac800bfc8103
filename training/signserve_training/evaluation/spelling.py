"""Scores a speller's bundle with the server's own code."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from numpy.random import Generator

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import VltManifest
from signserve.captioning.pipeline import CaptionPipeline
from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS, POINTS, Floats, Track
from signserve.recognition.alphabet import DIGITS, LETTERS, MOVING_LETTERS
from signserve.recognition.speller import Speller
from signserve.schemas import ExitMode, Options
from signserve_training.augment.spelling import camera
from signserve_training.augment.spelling.synthesis import Synthesiser
from signserve_training.augment.spelling.words import names, random_string
from signserve_training.data.dataset import Clip, Selection
from signserve_training.data.hands.corpus import Hands, SpellingData, hands_of_split, read_spelling_data, track_of
from signserve_training.data.readers.hand_shapes import HandShapes
from signserve_training.error_rates import word_errors
from signserve_training.evaluation.replay import final_captions
from signserve_training.evaluation.results import Results
from signserve_training.recipe import SpellerRecipe
from signserve_training.tasks.spelling.batches import alphabets

OTHER = "-"  # in the confusions, for nothing or for several characters
_STILLS_EACH = 20  # of one signer's one character; more are near copies
_HELD_SECONDS = 0.6
_PACES = (1.2, 3, 5)
_WORDS = 100  # or one for each hand, if there are fewer
_STRENGTH = 0.3  # of the variation in synthesised words


def hand_track(hands: Floats, fps: float) -> Track:
    """(frames, 21, 2) as a right hand with no body."""
    points = np.full((len(hands), POINTS, 4), np.nan, np.float32)
    points[:, PARTS["right_hand"], :2] = hands
    return Track(np.arange(len(hands)) * 1000 / fps, points, 1, 1)


def read(speller: Speller, track: Track, characters: str, early_exit: bool) -> str:
    """The likeliest reading, however doubtful."""
    options = Options(
        spelling="digits" if characters == DIGITS else "only",
        early_exit="auto" if early_exit else "off",
        min_confidence=0,
    )
    return "".join(word.gloss or "" for word in final_captions(CaptionPipeline(options, speller=speller), track))


def still_scores(speller: Speller, shapes: HandShapes, early_exit: bool) -> dict[str, Any]:
    """Each hand is held for a moment, and is right if exactly its character is read. Every signer counts alike."""
    scores = {}
    fps = speller.manifest.fps
    for name, alphabet in (("letters", LETTERS), ("digits", DIGITS)):
        confusions: defaultdict[str, Counter[str]] = defaultdict(Counter)
        hits: defaultdict[str, list[bool]] = defaultdict(list)
        for signer, character in sorted(set(zip(shapes.signers.tolist(), shapes.characters.tolist(), strict=True))):
            if character not in alphabet or character in MOVING_LETTERS:
                continue
            hands = shapes.points[(shapes.signers == signer) & (shapes.characters == character), :, :2]
            for hand in hands[np.unique(np.linspace(0, len(hands) - 1, _STILLS_EACH).astype(int))]:
                held = hand_track(np.tile(hand, (round(_HELD_SECONDS * fps), 1, 1)), fps)
                got = read(speller, held, alphabet, early_exit)
                confusions[character][got if len(got) == 1 else OTHER] += 1
                hits[signer].append(got == character)
        if hits:
            by_signer = [fmean(each) for each in hits.values()]
            scores[name] = {
                "right": round(fmean(by_signer), 4),
                "worst_signer": round(min(by_signer), 4),
                "signers": len(hits),
                "hands": sum(map(len, hits.values())),
                "confusions": {character: dict(row) for character, row in sorted(confusions.items())},
            }
    return scores


def synthesised(hands: Hands, word: Sequence[str], pace: float, fps: float, rng: Generator) -> Floats:
    """(frames, 21, 2) of a hand that comes, spells letters or a number's symbols, and goes."""
    letters, *digits = alphabets(hands)
    synthesiser = Synthesiser(
        hands, digits[0] if word[0].isdecimal() and digits else letters, pace, fps, _STRENGTH, rng
    )
    synthesiser.spell(word)
    synthesiser.away()
    frames = synthesiser.timeline.frames(np.arange(0, synthesiser.timeline.seconds, 1 / fps), rng)
    flat = camera.project(frames.points[None], frames.places[None], _STRENGTH, rng)
    result: Floats = camera.add_noise(flat, _STRENGTH, rng)[0]
    result[~frames.seen] = np.nan
    return result


def word_scores(speller: Speller, hands: Hands, early_exit: bool) -> dict[str, dict[str, float]]:
    """The character error rate at each pace, on names and on random strings synthesised from these people's shapes."""
    fps = speller.manifest.fps
    scores: dict[str, dict[str, float]] = {}
    for characters in alphabets(hands)[:1]:
        rng = np.random.default_rng(0)
        count = min(_WORDS, sum(len(poses) for groups in hands.poses.values() for poses in groups.values()))
        known = names(characters, held_out=True)[:count]
        strings = [random_string(characters, int(length), rng) for length in rng.integers(3, 8, count)]
        for (kind, words), pace in product((("names", known), ("random strings", strings)), _PACES):
            tracks = (hand_track(synthesised(hands, word, pace, fps, rng), fps) for word in words)
            if got := [read(speller, track, characters, early_exit) for track in tracks]:
                scores.setdefault(kind, {})[f"{pace:g}"] = word_errors(zip(words, got, strict=True))["wer"]
    return scores


def clip_scores(speller: Speller, clips: Iterable[Clip], early_exit: bool) -> dict[str, Any]:
    """Of the recordings whose gloss is one letter, in either case, from the hand's rise to its fall."""
    letters = [clip for clip in clips if clip.gloss.upper() in set(LETTERS)]
    pairs = [(clip.gloss.upper(), read(speller, track_of(clip), LETTERS, early_exit)) for clip in letters]
    if not pairs:
        return {}
    return {
        "right": round(fmean(letter == got for letter, got in pairs), 4),
        "among_those_read": round(fmean(letter in got for letter, got in pairs), 4),
        "clips": len(pairs),
        "letters": len({letter for letter, _ in pairs}),
    }


def split_scores(speller: Speller, data: SpellingData, split: str, *, early_exit: bool) -> dict[str, Any]:
    scores = {
        **still_scores(speller, data.shapes.where(data.shapes.splits == split), early_exit),
        "synthesised_cer": word_scores(speller, hands_of_split(data, split), early_exit),
        "recordings": clip_scores(speller, (clip for clip in data.takes if clip.split == split), early_exit),
    }
    return {name: found for name, found in scores.items() if found}


def evaluate_spelling(bundle: Bundle[VltManifest], selection: Selection, early_exit: ExitMode) -> Results:
    options = SpellerRecipe.model_validate(bundle.manifest.recipe).data
    data = read_spelling_data(selection.path, options.model_copy(update={"encoding": selection.options.encoding}))
    split = selection.split or "test"
    if not (scores := split_scores(Speller(bundle), data, split, early_exit=early_exit != "off")):
        raise SignserveError("nothing_to_score", f"No hand has the split `{split}`. Name train, val or test.")
    return Results(split, scores)
