"""A keypoint file that shows a sign or a letter."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.formats.json_file import write_json
from signserve.keypoints.sign import find_sign
from signserve.keypoints.track import Track
from signserve.practice import asl_alphabet
from signserve.practice.alignment import right_handed, sampled
from signserve.practice.descriptions import measured_description
from signserve.practice.figure import figure_of, steadied
from signserve.practice.references import ReferenceShelf
from signserve.practice.targets import SignTarget, SpelledTarget, find_target
from signserve.recognition.model import Model
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.schemas import Notice
from signserve.vocabulary.service import VocabularyService
from signserve.vocabulary.snapshots import ExampleKey, Snapshot

_Shown = tuple[Track, dict[str, Any]]  # and its file's further fields


@dataclass(frozen=True)
class Demonstrator:
    """A taught example is a person's own recording, so only those of `readable` vocabularies are shown. None is all."""

    vocabularies: VocabularyService
    speller: Speller
    references: ReferenceShelf
    readable: Collection[str] | None

    def demonstrate(
        self, model: Model[Any], vocabulary: Snapshot, gloss: str, warnings: Sequence[Notice]
    ) -> Steps[str]:
        """Raises `no_demonstration` or `needs_key`."""
        try:
            target = find_target(model, vocabulary, gloss)
        except SignserveError as error:
            raise (_none(error.message) if error.code == "unknown_gloss" else error) from None
        shown = self._letter(target) if isinstance(target, SpelledTarget) else (yield from self._sign(model, target))
        if shown is None:
            raise self._refusal(target)
        track, about = shown
        more = {"gloss": target.gloss, "spelled": isinstance(target, SpelledTarget), "also": [], **about}
        return (yield from write_json(track.frames(), track.width, track.height, warnings, **more))

    def _taught(self, target: SignTarget) -> Steps[Track | None]:
        """The example that is most like the others."""
        total = np.sum([example.embedding for example in target.examples.values()], 0)
        for key in sorted(self._readable(target), key=lambda key: -float(target.examples[key].embedding @ total)):
            for track in (yield from self.vocabularies.tracks([key])):
                return track
        return None

    def _readable(self, target: SignTarget) -> list[ExampleKey]:
        return [key for key in target.examples if self.readable is None or key.vocabulary in self.readable]

    def _letter(self, target: SpelledTarget) -> _Shown | None:
        manifest, text = self.speller.manifest, target.gloss
        reference = (
            self.references.get(self.speller, manifest.glosses.index(text)) if text in manifest.glosses else None
        )
        if reference is None:
            return None
        is_asl = manifest.language == asl_alphabet.LANGUAGE
        description = asl_alphabet.character_description(text) if is_asl else measured_description(reference.skeletons)
        track = figure_of(reference, asl_alphabet.THUMB_UNDER.get(text, 0) if is_asl else 0)
        return track, {"description": description, "licence": manifest.licence}

    def _sign(self, model: Model[Any], target: SignTarget) -> Steps[_Shown | None]:
        """A taught example, or else the variant that most signers used."""
        if track := (yield from self._taught(target)):
            return track, {"description": measured_description(sampled(right_handed(find_sign(track))))}
        if not isinstance(model, SignModel):
            return None
        found = [(each, n) for n in model.classes_of(target.gloss) if (each := self.references.get(model, n))]
        if not found:
            return None
        reference, number = max(found, key=lambda each: each[0].signers)
        return figure_of(reference), {
            "also": [word for word in model.words_of(number) if word != target.gloss],
            "description": reference.description or measured_description(steadied(reference)),
            "licence": model.manifest.licence,
        }

    def _refusal(self, target: SignTarget | SpelledTarget) -> SignserveError:
        if isinstance(target, SignTarget) and target.examples and not self._readable(target):
            fault = f"{target.gloss!r} was taught, so its demonstration is a person's own recording."
            return SignserveError(
                "needs_key", f"{fault} That needs the API key, or a token for the vocabulary that stores it.", 403
            )
        fault = f"There is no demonstration of {target.gloss!r}."
        return _none(f"{fault} The model has no average of it, as happens when too few people made it.")


def _none(message: str) -> SignserveError:
    return SignserveError("no_demonstration", message, 404)
