"""The loaded models and their vocabularies, shipped and taught."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import IO

import numpy as np

from signserve import schemas
from signserve.errors import SignserveError
from signserve.keypoints.sign import Sign, find_sign
from signserve.keypoints.skeleton import KNUCKLES
from signserve.keypoints.track import Track
from signserve.recognition.batches import RecogniserCalls
from signserve.recognition.bundle import Bundle, not_for_single_signs, open_any_bundle
from signserve.recognition.manifest import Manifest, SentenceManifest
from signserve.recognition.recogniser import Recogniser
from signserve.recognition.scorer import Scorer, Taught
from signserve.recognition.sentence_model import SentenceModel
from signserve.recognition.vocabularies import Example, Listing, VocabularyStore, clean_gloss
from signserve.schemas import Notice
from signserve.service.settings import Settings

Model = Recogniser | SentenceModel

_KEPT_VOCABULARIES = 32
_LEAST_SIGN_MS = 250


def load_model(bundle: Bundle[Manifest | SentenceManifest], provider: str) -> Model:
    if isinstance(bundle.manifest, Manifest):
        return Recogniser(Bundle(bundle.folder, bundle.manifest), provider)
    return SentenceModel(Bundle(bundle.folder, bundle.manifest), provider)


@dataclass
class _Learnt:
    """A stored vocabulary as one model sees it."""

    listing: Listing
    stamp: tuple[int, ...] | None
    examples: dict[str, Taught] = field(default_factory=dict)
    problems: dict[str, Notice] = field(default_factory=dict)
    scorer: Scorer | None = None


class Catalogue:
    """Safe to use from any thread. Taught vocabularies are checked against the disk on each use."""

    def __init__(self, settings: Settings, provider: str) -> None:
        self.models: dict[str, Model] = {}
        for name in settings.model:
            bundle = open_any_bundle(name)
            if bundle.manifest.name in self.models:
                message = f"Two models are named {bundle.manifest.name!r}. Change the name in one's manifest.json."
                raise SignserveError("bad_setting", message)
            self.models[bundle.manifest.name] = load_model(bundle, provider)
        self._shipped = {
            (name, vocabulary): Scorer(model.manifest, glosses)
            for name, model in self.models.items()
            if isinstance(model, Recogniser)
            for vocabulary, glosses in [(None, model.manifest.glosses), *model.manifest.vocabularies.items()]
        }
        self.calls = {model: RecogniserCalls(model) for model in self.models.values() if isinstance(model, Recogniser)}
        self._store = VocabularyStore(settings.data_dir, settings.max_examples)
        self._learnt: OrderedDict[tuple[str, str], _Learnt] = OrderedDict()
        self._lock = threading.Lock()

    def model(self, name: str | None) -> Recogniser:
        """A model of single signs; by default the first that is one."""
        single = (each for each in self.models.values() if isinstance(each, Recogniser))
        model = next(single, self.any_model(None)) if name is None else self.any_model(name)
        if not isinstance(model, Recogniser):
            raise not_for_single_signs(model.manifest.name)
        return model

    def any_model(self, name: str | None) -> Model:
        if name is None:
            return next(iter(self.models.values()))
        if name not in self.models:
            raise SignserveError(
                "unknown_model", f"No model {name!r:.70} is loaded. Choose {', '.join(self.models)}.", 404
            )
        return self.models[name]

    def scorer(self, model: Recogniser, vocabulary: str | None) -> Scorer:
        if shipped := self._shipped.get((model.manifest.name, vocabulary or None)):
            return shipped
        learnt = self._learn(model, vocabulary or "")
        if learnt.scorer is None:
            learnt.scorer = Scorer(model.manifest, learnt.listing.glosses, list(learnt.examples.values()))
        return learnt.scorer

    def glosses(self, model: SentenceModel, vocabulary: str | None) -> list[str]:
        """Those of the vocabulary's chosen glosses that the model has. It cannot take taught signs."""
        if not vocabulary:
            return model.manifest.glosses
        known = set(model.manifest.glosses)
        glosses = [gloss for gloss in self.vocabulary(model, vocabulary).glosses if gloss in known]
        if not glosses:
            raise SignserveError(
                "empty_vocabulary", f"The vocabulary has none of the signs of {model.manifest.name}.", 409
            )
        return glosses

    def summary(self, model: Model) -> schemas.ModelSummary:
        manifest = model.manifest
        return schemas.ModelSummary(
            **manifest.model_dump(include={"name", "task", "input", "language"}),
            provider=model.provider,
            layers=model.depth,
            vocabularies=[vocabulary.name for vocabulary in self.vocabularies(model)],
        )

    def vocabularies(self, model: Model) -> list[schemas.VocabularySummary]:
        shipped = model.manifest.vocabularies
        names = dict.fromkeys([*shipped, *self._store.names()])
        return [schemas.VocabularySummary(name=name, read_only=name in shipped) for name in names]

    def vocabulary(self, model: Model, name: str) -> schemas.Vocabulary:
        if name in model.manifest.vocabularies:
            return schemas.Vocabulary(name=name, read_only=True, glosses=model.manifest.vocabularies[name])
        learnt, known = self._learn(model, name), set(model.manifest.glosses)
        lacking = [gloss for gloss in learnt.listing.glosses if gloss not in known]
        return schemas.Vocabulary(
            name=name,
            read_only=False,
            glosses=list(learnt.listing.glosses),
            examples=[schemas.ExampleSummary(id=key, gloss=taught.gloss) for key, taught in learnt.examples.items()],
            problems=[
                *learnt.problems.values(),
                *(Notice(code="unknown_gloss", message=f"This model has no sign {gloss!r}.") for gloss in lacking),
            ],
        )

    def choose_glosses(self, model: Model, name: str, glosses: Sequence[str]) -> None:
        known = {gloss for loaded in self.models.values() for gloss in loaded.manifest.glosses}
        for gloss in glosses:
            if gloss not in known:
                near = get_close_matches(gloss[:100].lower(), model.manifest.glosses, 1)
                advice = f"Did you mean {near[0]!r}?" if near else "Teach it with an example instead."
                raise SignserveError("unknown_gloss", f"The model has no sign {gloss!r:.110}. {advice}")
        self._store.set_glosses(self.writable(name), glosses)

    def ensure(self, name: str) -> None:
        self._store.ensure(self.writable(name))

    def teach(self, model: Recogniser, name: str, gloss: str, track: Track) -> schemas.TaughtExample:
        gloss, learnt = clean_gloss(gloss), self._learn(model, self.writable(name))
        sign = find_sign(track)
        taught = model.learn(gloss, sign)
        warnings = _warnings(model, learnt, taught, sign)
        return schemas.TaughtExample(id=self._store.add(name, Example(gloss, track)), gloss=gloss, warnings=warnings)

    def forget(self, name: str, example_id: str) -> None:
        self._store.forget(self.writable(name), example_id)

    def delete(self, name: str) -> None:
        self._store.delete(self.writable(name))

    def export(self, name: str) -> bytes:
        return self._store.export(self.writable(name))

    def restore(self, name: str, file: IO[bytes]) -> None:
        self._store.restore(self.writable(name), file)

    def writable(self, name: str) -> str:
        if any(name in model.manifest.vocabularies for model in self.models.values()):
            message = f"{name!r} is part of its model, and is read-only. PUT its glosses under a name of your own."
            raise SignserveError("read_only", message, 403)
        return name

    def _learn(self, model: Model, name: str) -> _Learnt:
        key, stamp = (model.manifest.name, name), self._store.stamp(name)
        with self._lock:
            before = self._learnt.get(key)
        if before and stamp and before.stamp == stamp:
            return before
        listing = self._store.listing(name)
        if before and before.listing == listing:
            before.stamp = stamp
            return before
        learnt = _Learnt(listing, stamp)
        for example_id in listing.example_ids:
            if before and example_id in before.examples:
                learnt.examples[example_id] = before.examples[example_id]
                continue
            if not isinstance(model, Recogniser):
                raise not_for_single_signs(model.manifest.name)
            try:
                example = self._store.example(name, example_id)
                learnt.examples[example_id] = model.learn(example.gloss, find_sign(example.track))
            except SignserveError as error:
                if error.code == "cannot_teach":
                    raise
                if error.code != "unknown_example":  # that one was deleted a moment ago
                    learnt.problems[example_id] = Notice(code=error.code, message=f"Example {example_id}: {error}")
        with self._lock:
            self._learnt[key] = learnt
            self._learnt.move_to_end(key)
            while len(self._learnt) > _KEPT_VOCABULARIES:
                self._learnt.popitem(last=False)
        return learnt


def _warnings(model: Recogniser, learnt: _Learnt, taught: Taught, sign: Sign) -> list[Notice]:
    warnings = []
    seen = np.isfinite(sign.skeletons[:, KNUCKLES, 0]).any(1)
    if seen.mean() < 0.6 or sign.end_ms - sign.start_ms < _LEAST_SIGN_MS:
        message = "The hands are hardly seen in this example. Retake it with more light, and the hands in the picture."
        warnings.append(Notice(code="few_hands", message=message))
    if twin := _twin(model, learnt, taught):
        message = f"This example is very like {twin!r}, and the two may be confused."
        warnings.append(Notice(code="too_alike", message=message))
    return warnings


def _twin(model: Recogniser, learnt: _Learnt, taught: Taught) -> str | None:
    """Another sign of the vocabulary that is as near to the example as one sign's examples are to each other."""
    manifest, chosen = model.manifest, set(learnt.listing.glosses)
    cosines = [(float(other.embedding @ taught.embedding), other.gloss) for other in learnt.examples.values()]
    for gloss, logit in zip(manifest.classes, taught.logits, strict=True):
        if gloss is not None and manifest.glosses[gloss] in chosen:
            cosines.append((float(logit) / manifest.scale, manifest.glosses[gloss]))
    cosine, gloss_text = max((pair for pair in cosines if pair[1] != taught.gloss), default=(-1.0, None))
    return gloss_text if cosine >= manifest.teaching.too_alike else None
