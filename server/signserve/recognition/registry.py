"""The loaded models."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from signserve.bundles.bundle import DEFAULT_SPELLER, Bundle, open_bundle, wrong_task
from signserve.bundles.manifest import VltManifest
from signserve.errors import SignserveError
from signserve.recognition.model import Model
from signserve.recognition.sentence_model import SentenceModel
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller

_BY_TASK: dict[str, Callable[[Bundle[Any], str], Model[Any]]] = {"isolated": SignModel, "continuous": SentenceModel}


class ModelRegistry:
    """Never changes once it is made."""

    def __init__(self, names_or_folders: Sequence[str], provider: str, speller: str = DEFAULT_SPELLER) -> None:
        self._models: dict[str, Model[Any]] = {}
        for bundle in map(open_bundle, names_or_folders):
            name = bundle.manifest.name
            if bundle.manifest.task not in _BY_TASK:
                raise wrong_task(bundle.manifest)
            if name in self._models:
                message = f"Two models are named {name!r}. Change the name in one's manifest.json."
                raise SignserveError("bad_setting", message)
            self._models[name] = _BY_TASK[bundle.manifest.task](bundle, provider)
        bundle = open_bundle(speller)
        if bundle.manifest.task != "spelling":
            raise SignserveError("bad_setting", f"{speller} reads signs, not fingerspelling. Name it with --model.")
        self.speller = Speller(bundle.of_kind(VltManifest), provider)

    def __iter__(self) -> Iterator[Model[Any]]:
        return iter(self._models.values())

    def get(self, name: str | None = None) -> Model[Any]:
        """By default the first."""
        if name is None:
            return next(iter(self))
        if name not in self._models:
            message = f"No model {name!r:.70} is loaded. Choose {', '.join(self._models)}."
            raise SignserveError("unknown_model", message, 404)
        return self._models[name]

    def for_single_signs(self, name: str | None = None) -> SignModel:
        """For predicting and teaching; by default the first that can."""
        for model in self if name is None else [self.get(name)]:
            if isinstance(model, SignModel):
                return model
        raise wrong_task(self.get(name).manifest)
