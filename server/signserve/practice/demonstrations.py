"""A keypoint file that shows a sign or a letter."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.formats.json_file import write_json
from signserve.keypoints.track import Track
from signserve.practice.animation import performed
from signserve.practice.references import Reference, ReferenceShelf
from signserve.practice.targets import SignTarget, SpelledTarget, find_target
from signserve.recognition.model import Model
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.schemas import Notice
from signserve.vocabulary.service import VocabularyService
from signserve.vocabulary.snapshots import ExampleKey, Snapshot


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
        """Raises `no_demonstration` or `needs_key`. The file also has `gloss`, `spelled` and perhaps `licence`."""
        try:
            target = find_target(model, vocabulary, gloss)
        except SignserveError as error:
            raise (_none(error.message) if error.code == "unknown_gloss" else error) from None
        more: dict[str, Any] = {"gloss": target.gloss, "spelled": isinstance(target, SpelledTarget)}
        track = (yield from self._taught(target)) if isinstance(target, SignTarget) else None
        if track is None:
            reference = self._letter(target) if isinstance(target, SpelledTarget) else self._sign(model, target)
            if reference is None:
                raise self._refusal(target)
            track = performed(reference.skeletons, reference.duration_ms)
            more |= {"licence": (self.speller if more["spelled"] else model).manifest.licence}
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

    def _letter(self, target: SpelledTarget) -> Reference | None:
        known = self.speller.manifest.glosses
        return self.references.get(self.speller, known.index(target.gloss)) if target.gloss in known else None

    def _sign(self, model: Model[Any], target: SignTarget) -> Reference | None:
        """Of its variants, the one that most signers used."""
        if not isinstance(model, SignModel):
            return None
        found = filter(None, (self.references.get(model, number) for number in model.classes_of(target.gloss)))
        return max(found, key=lambda reference: reference.signers, default=None)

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
