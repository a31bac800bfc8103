"""From one clip to its one sign, or its one spelled word."""

from functools import reduce
from typing import IO, Literal

import numpy as np

from signserve.captioning.open.signs import window_gain
from signserve.captioning.open.words import SpelledWords
from signserve.captioning.spelling.listed import WordChooser
from signserve.captioning.spelling.word import Word
from signserve.inputs.reader import TrackReader
from signserve.keypoints.sign import NoSignError, Sign, find_sign
from signserve.keypoints.track import PARTS, Track
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller
from signserve.recognition.tagger import Tagger, Tags
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options, Prediction, Reason
from signserve.vocabulary.narrowing import WordLists


def predict_clip(
    reader: TrackReader,
    signs: tuple[SignModel, Scorer] | None,
    speller: Speller,
    spelled: WordLists,
    file: IO[bytes],
    options: Options,
    stopwatch: Stopwatch,
) -> Steps[Prediction]:
    """`signs` is None when nothing but spelling is read."""
    clip = yield from reader.reading(file, options, stopwatch)
    word, gain = None, 0.0
    if options.reads_spelling:
        tagger = reader.tagger() if signs else None
        word, gain = yield from stopwatch.recognizing(read_word(speller, clip.track, options, tagger))
    prediction = yield from stopwatch.recognizing(_choose(clip.track, word, gain, signs, speller, spelled, options))
    prediction.timings_ms = stopwatch.milliseconds()
    prediction.warnings = clip.warnings
    return prediction


def read_word(
    speller: Speller, track: Track, options: Options, tagger: Tagger | None = None
) -> Steps[tuple[Word | None, float]]:
    """All that is spelled, as one word, since a beginner may drop the hand between letters. And what that gains."""
    reader = SpelledWords(speller, tags := Tags(tagger), options)
    words = []
    for frame in track.frames():
        yield from tags.push(frame)
        words += [(word, reader.gain(word)) for word in (yield from reader.push(frame))]
        yield None
    words += [(word, reader.gain(word)) for word in (yield from reader.flush())]
    kept = [word for word, gain in words if gain > 0]
    return reduce(Word.joined, kept) if kept else None, sum(max(gain, 0) for _, gain in words)


def no_word_reason(track: Track) -> Literal["no_hands", "unsure"]:
    """Why nothing was spelled."""
    return "unsure" if np.isfinite(track.points[:, PARTS["pose"].stop :, 0]).any() else "no_hands"


def _choose(
    track: Track,
    word: Word | None,
    gain: float,
    signs: tuple[SignModel, Scorer] | None,
    speller: Speller,
    spelled: WordLists,
    options: Options,
) -> Steps[Prediction]:
    reason: Reason
    if signs is None:
        reason = no_word_reason(track)
    else:
        try:
            sign = find_sign(track)
            if not word or gain < (yield from _sign_gain(sign, *signs)):
                return (yield from _signed(sign, *signs, options))
            reason = "unsure"
        except NoSignError as error:
            reason = "no_person" if error.code == "no_person" else "no_hands"
    if word:
        return _spelled(word, speller, WordChooser(speller, options, spelled))
    return Prediction(gloss=None, reason=reason, model=(signs[0] if signs else speller).manifest.name, timings_ms={})


def _sign_gain(sign: Sign, model: SignModel, scorer: Scorer) -> Steps[float]:
    """A clip is the word or the sign by the same measure as a stream's time is."""
    if not model.can_be_taught:
        return 0
    (score,) = yield from model.score_windows(([sign], scorer))
    return window_gain(sign, score)


def _spelled(word: Word, speller: Speller, choose: WordChooser) -> Prediction:
    guesses, accepted = choose(word)
    return Prediction(
        gloss=guesses[0].gloss if accepted else None,
        spelled=accepted,
        reason=None if accepted else "unsure",
        predictions=guesses,
        model=speller.manifest.name,
        exit_layer=word.exit_layer,
        start_ms=word.start_ms,
        end_ms=word.end_ms,
        timings_ms={},
    )


def _signed(sign: Sign, model: SignModel, scorer: Scorer, options: Options) -> Steps[Prediction]:
    answer = yield from model.recognise((sign, scorer, options.early_exit))
    best = answer.best(options.top_k)
    threshold = scorer.calibration.clip_min_confidence if options.min_confidence is None else options.min_confidence
    accepted = best[0].confidence >= threshold
    return Prediction(
        gloss=best[0].gloss if accepted else None,
        also=best[0].also if accepted else [],
        reason=None if accepted else "unsure",
        predictions=best,
        model=model.manifest.name,
        exit_layer=answer.exit_layer,
        start_ms=sign.start_ms,
        end_ms=sign.end_ms,
        timings_ms={},
    )
