"""A keypoint file that shows a sign or a letter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.formats.json_file import write_json
from signserve.keypoints.track import Track
from signserve.practice.animation import performed
from signserve.practice.references import Reference
from signserve.practice.targets import SignTarget, SpelledTarget, find_target
from signserve.recognition.model import Model
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller
from signserve.runtime.steps import Steps
from signserve.schemas import Notice
from signserve.vocabulary.service import VocabularyService
from signserve.vocabulary.snapshots import Snapshot


def demonstrate(
    vocabularies: VocabularyService,
    speller: Speller,
    model: Model[Any],
    vocabulary: Snapshot,
    gloss: str,
    warnings: Sequence[Notice] = (),
) -> Steps[str]:
    """Raises `no_demonstration`. The file also has the `gloss`, `spelled`, and an average's `licence`."""
    try:
        target = find_target(model, vocabulary, gloss)
    except SignserveError as error:
        raise (_none(error.message) if error.code == "unknown_gloss" else error) from None
    more: dict[str, Any] = {"gloss": target.gloss, "spelled": isinstance(target, SpelledTarget)}
    track = (yield from _taught(vocabularies, target)) if isinstance(target, SignTarget) else None
    if track is None:
        reference = _letter(speller, target) if isinstance(target, SpelledTarget) else _sign(model, target)
        if reference is None:
            fault = f"There is no demonstration of {target.gloss!r}."
            raise _none(f"{fault} The model has no average of it, as happens when too few people made it.")
        track = performed(reference.skeletons, reference.duration_ms)
        more |= {"licence": (speller if more["spelled"] else model).manifest.licence}
    return (yield from write_json(track.frames(), track.width, track.height, warnings, **more))


def _taught(vocabularies: VocabularyService, target: SignTarget) -> Steps[Track | None]:
    """The example that is most like the others."""
    total = np.sum([example.embedding for example in target.examples.values()], 0)
    for name in sorted(target.examples, key=lambda name: -float(target.examples[name].embedding @ total)):
        for track in (yield from vocabularies.tracks(target.vocabulary, [name])):
            return track
    return None


def _letter(speller: Speller, target: SpelledTarget) -> Reference | None:
    known = speller.manifest.glosses
    return speller.references.get(known.index(target.gloss)) if target.gloss in known else None


def _sign(model: Model[Any], target: SignTarget) -> Reference | None:
    """Of the ways to make it, the one that most signers used."""
    if not isinstance(model, SignModel):
        return None
    found = filter(None, map(model.references.get, model.classes_of(target.gloss)))
    return max(found, key=lambda reference: reference.signers, default=None)


def _none(message: str) -> SignserveError:
    return SignserveError("no_demonstration", message, 404)
