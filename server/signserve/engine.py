"""The services of one process, put together."""

from typing import IO, Any

from signserve.captioning.pipeline import CaptionPipeline
from signserve.captioning.prediction import predict_clip
from signserve.inputs.reader import TrackReader
from signserve.practice.demonstrations import demonstrate
from signserve.practice.verification import Verifier
from signserve.recognition.model import Model
from signserve.recognition.registry import ModelRegistry
from signserve.runtime.steps import run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options, Prediction, Verification, VerifyOptions
from signserve.settings import Settings
from signserve.vocabulary.narrowing import narrowed_scorer
from signserve.vocabulary.service import VocabularyService
from signserve.vocabulary.store import StepRunner


class Engine:
    """Safe to use from any thread. Its own methods block, and are for callers with no event loop.

    `run` does background inference: by default on the thread that needs it.
    """

    def __init__(self, settings: Settings, run: StepRunner = run_steps) -> None:
        self.settings = settings
        self.reader = TrackReader(settings)
        self.models = ModelRegistry(settings.model, self.reader.provider.for_models, settings.speller)
        self.vocabularies = VocabularyService(settings, self.models, run)
        self.verifier = Verifier(self.reader, self.vocabularies, self.models.speller)

    def scorer(self, model: Model[Any], options: Options) -> Any:
        return narrowed_scorer(model, self.vocabularies.load(model, options.vocabulary).result(), options.glosses)

    def predict(self, file: IO[bytes], options: Options) -> Prediction:
        signs = None
        if options.reads_signs:
            model = self.models.for_single_signs(options.model)
            signs = (model, self.scorer(model, options))
        return run_steps(predict_clip(self.reader, signs, self.models.speller, file, options, Stopwatch()))

    def verify(self, file: IO[bytes], options: VerifyOptions) -> Verification:
        signs = None
        if options.reads_signs:
            model = self.models.for_single_signs(options.model)
            signs = (model, self.vocabularies.load(model, options.vocabulary).result())
        return run_steps(self.verifier.verify(signs, file, options, Stopwatch()))

    def demonstrate(self, gloss: str, vocabulary: str | None, model_name: str | None) -> str:
        model = self.models.get(model_name)
        known = self.vocabularies.load(model, vocabulary).result()
        return run_steps(demonstrate(self.vocabularies, self.models.speller, model, known, gloss))

    def pipeline(self, options: Options) -> CaptionPipeline:
        model = self.models.get(options.model)
        return CaptionPipeline(self.reader, model, self.scorer(model, options), self.models.speller, options)

    def close(self) -> None:
        self.vocabularies.close()
