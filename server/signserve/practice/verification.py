"""Is this clip that sign, and if not, what is off?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from signserve.captioning.prediction import no_word_reason, read_word
from signserve.errors import SignserveError
from signserve.inputs.reader import TrackReader
from signserve.keypoints.sign import NoSignError, Sign, find_sign
from signserve.keypoints.track import Floats, Track
from signserve.practice.alignment import right_handed, sampled
from signserve.practice.expected_sign import ExpectedSign, confidence_of
from signserve.practice.expected_spelling import spelling_confidence, spelling_feedback
from signserve.practice.feedback import feedback
from signserve.practice.references import Reference, ReferenceShelf
from signserve.practice.rivals import best_rival
from signserve.practice.targets import SignTarget, SpelledTarget, find_target, spelled_target
from signserve.practice.traits import measure
from signserve.recognition.scorer import Scorer
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Feedback, Verification, VerifyOptions
from signserve.vocabulary.narrowing import narrowed_scorer, word_lists
from signserve.vocabulary.service import VocabularyService
from signserve.vocabulary.snapshots import Snapshot

_MIN_CONFIDENCE = 0.5
_FAULT_FACTOR = 0.4  # of the confidence, for each aspect that is off
_CLEAR_READING = 0.8
_MAX_EXAMPLES = 8  # of a taught sign, that an attempt is compared with
_NO_HANDS = Feedback(aspect="hands", message="No hands were seen. Raise them into the picture.")


@dataclass(frozen=True)
class Verifier:
    reader: TrackReader
    vocabularies: VocabularyService
    speller: Speller
    references: ReferenceShelf

    def verify(
        self, signs: tuple[SignModel, Snapshot] | None, file: IO[bytes], options: VerifyOptions, stopwatch: Stopwatch
    ) -> Steps[Verification]:
        """`signs` is None when nothing but spelling is read. The gloss is looked up before the file is read."""
        target = find_target(*signs, options.gloss, options.spelling) if signs else spelled_target(options.gloss)
        if isinstance(target, SpelledTarget):
            options = options.model_copy(update={"spelling": target.mode})
            clip = yield from self.reader.reading(file, options, stopwatch)
            steps = self._spelled(clip.track, target, options)
        else:
            assert signs
            model, vocabulary = signs
            if not model.can_be_taught:
                message = f"The model {model.manifest.name} has no cosine classifier, which judging one sign needs."
                raise SignserveError("cannot_verify", message, 409)
            scorer = narrowed_scorer(model, vocabulary, word_lists(options, vocabulary)[0])
            clip = yield from self.reader.reading(file, options, stopwatch)
            steps = self._signed(clip.track, target, signs, scorer, options)
        with stopwatch("recognize"):
            verification = yield from steps
        verification.timings_ms = stopwatch.milliseconds()
        verification.warnings = clip.warnings
        return verification

    def _spelled(self, track: Track, target: SpelledTarget, options: VerifyOptions) -> Steps[Verification]:
        about = {"gloss": target.gloss, "model": self.speller.manifest.name, "spelled": True}
        word, _ = yield from read_word(self.speller, track, options)
        if word is None:
            return _unseen(no_word_reason(track), **about)
        confidence = spelling_confidence(word, target.gloss)
        notes = spelling_feedback(word, target.gloss)
        is_other = word.text != target.gloss and word.readings[word.text] > _CLEAR_READING
        return _judged(confidence, notes, word.text if is_other else None, options, closest=word.text, **about)

    def _signed(
        self,
        track: Track,
        target: SignTarget,
        signs: tuple[SignModel, Snapshot],
        scorer: Scorer,
        options: VerifyOptions,
    ) -> Steps[Verification]:
        model, vocabulary = signs
        about = {"gloss": target.gloss, "model": model.manifest.name}
        try:
            sign = find_sign(track)
        except NoSignError as error:
            return _unseen(error.code, **about)
        likeliest = (yield from model.recognise((sign, scorer, options.early_exit))).top
        expected = ExpectedSign(model, target.gloss, list(target.examples.values()))
        embeddings = model.embed([sign])
        variants: dict[int | None, Reference | None] = {None: (yield from self._taught(target, embeddings[0]))}
        variants |= {number: self.references.get(model, number) for number in expected.classes}
        likely = [variants[number] for number in expected.likely_variants(embeddings[0])]
        notes = feedback(sign, likely, list(filter(None, variants.values())), expected.margins)
        rival = best_rival(model, expected, vocabulary.examples.values(), embeddings[0])
        confidence = min(confidence_of(expected.margins_of(embeddings)[0]), 1 - rival.doubt)
        closest = target.gloss if target.gloss in likeliest.also else likeliest.gloss
        named = (closest if closest in rival.words else rival.words[0]) if rival.is_clear else None
        return _judged(confidence * _FAULT_FACTOR ** len(notes), notes, named, options, closest=closest, **about)

    def _taught(self, target: SignTarget, embedding: Floats) -> Steps[Reference | None]:
        """From the examples that are most like the attempt."""
        nearest = sorted(target.examples, key=lambda key: -float(target.examples[key].embedding @ embedding))
        tracks = yield from self.vocabularies.tracks(nearest[:_MAX_EXAMPLES])
        return _reference_of([right_handed(find_sign(track)) for track in tracks]) if tracks else None


def _reference_of(signs: Sequence[Sign]) -> Reference:
    skeletons = np.stack(list(map(sampled, signs)))
    return Reference.of(skeletons[0], signs[0].end_ms - signs[0].start_ms, 1, list(map(measure, skeletons)))


def _judged(
    confidence: float, notes: list[Feedback], rival: str | None, options: VerifyOptions, **fields: Any
) -> Verification:
    is_match = confidence >= (_MIN_CONFIDENCE if options.min_confidence is None else options.min_confidence)
    fields |= {"rival": None if is_match else rival, "reason": None if is_match or notes or rival else "unsure"}
    return Verification(match=is_match, confidence=round(confidence, 4), feedback=notes, **fields)


def _unseen(reason: str, **fields: Any) -> Verification:
    notes = [_NO_HANDS] if reason == "no_hands" else []
    return Verification.model_validate(
        {"match": False, "confidence": 0, "closest": None, "feedback": notes, "reason": reason, **fields}
    )
