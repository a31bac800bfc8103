"""All that signserve does. The routes, the library and the commands each drive one `Engine`."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Any, Generic, Self, TypeVar

from signserve.captioning.corrections import RecentKeypoints
from signserve.captioning.grammar.compiler import GrammarCache
from signserve.captioning.pipeline import CaptionPipeline, Expected
from signserve.captioning.prediction import predict_clip
from signserve.captioning.recording import caption_recording, match_clip
from signserve.errors import SignserveError
from signserve.inputs.file import InputFile
from signserve.inputs.reader import TrackReader
from signserve.keypoints.formats.writer import KeypointFormat
from signserve.keypoints.sign import find_sign
from signserve.keypoints.track import Floats, Track
from signserve.option_names import unused_hotwords
from signserve.practice.demonstrations import Demonstrator
from signserve.practice.references import ReferenceShelf
from signserve.practice.verification import Verifier
from signserve.protocol import Correction
from signserve.recognition.registry import ModelRegistry
from signserve.runtime.providers import Provider, choose_provider
from signserve.runtime.steps import StepRunner, Steps, run_steps
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import (
    DemonstrationOptions,
    ExampleOptions,
    InputOptions,
    MatchResult,
    ModelOptions,
    Notice,
    Options,
    Prediction,
    TaughtExample,
    Transcript,
    Verification,
    VerifyOptions,
)
from signserve.settings import Settings
from signserve.vocabulary.narrowing import narrowed_scorer, word_lists
from signserve.vocabulary.service import VocabularyService
from signserve.vocabulary.snapshots import Snapshot
from signserve.vocabulary.store import Quota
from signserve.vocabulary.teaching import ReviewedExample, reviewed_track, reviewed_upload

T = TypeVar("T")


@dataclass(frozen=True)
class Work(Generic[T]):
    """A request that has not begun. Its `steps` would block until its `vocabulary` is loaded.

    So an event loop awaits the vocabulary, and hands the steps to its scheduler. Any other caller just calls `run`.
    """

    steps: Steps[T]
    vocabulary: Future[Snapshot] | None = None
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    def run(self) -> T:
        return run_steps(self.steps)


class Engine:
    """Each part is loaded at its first use, so that a command pays only for those that it needs.

    After `load`, it is safe to use from any thread, and no method that gives `Work` blocks. `run` does background
    inference: by default on the thread that needs it.
    """

    def __init__(self, settings: Settings, run: StepRunner = run_steps) -> None:
        self.settings = settings
        self._run = run
        self._references = ReferenceShelf()
        self._grammars = GrammarCache()

    @cached_property
    def provider(self) -> Provider:
        return choose_provider(self.settings.device, self.settings.recogniser_device)

    @cached_property
    def reader(self) -> TrackReader:
        return TrackReader(self.settings, self.provider)

    @cached_property
    def models(self) -> ModelRegistry:
        return ModelRegistry(self.settings.model, self.provider.for_models, self.settings.speller)

    @cached_property
    def vocabularies(self) -> VocabularyService:
        return VocabularyService(self.settings, self.models, self._run)

    def load(self) -> Self:
        """Raises if a network or a model cannot be had."""
        _ = self.reader.tagger(), self.vocabularies
        return self

    def close(self) -> None:
        if "vocabularies" in vars(self):
            self.vocabularies.close()

    def predict(self, file: IO[bytes], options: Options) -> Work[Prediction]:
        stopwatch = Stopwatch()
        model = self.models.for_single_signs(options.model) if options.reads_signs else None
        vocabulary = self.vocabularies.load(model, options.vocabulary) if model else None

        def steps() -> Steps[Prediction]:
            snapshot = vocabulary.result() if vocabulary else None
            listed, spelled = word_lists(options, snapshot)
            signs = (model, narrowed_scorer(model, snapshot, listed)) if model and snapshot else None
            speller = self.models.speller
            prediction = yield from predict_clip(self.reader, signs, speller, spelled, file, options, stopwatch)
            prediction.warnings += unused_hotwords(options)
            return prediction

        return Work(steps(), vocabulary, stopwatch)

    def match(self, file: IO[bytes], grammar: bytes, options: Options) -> Work[MatchResult]:
        """`grammar` is its JSON, which is checked before the file is read."""
        opening = self.pipeline(options, grammar, one_phrase=True)

        def steps() -> Steps[MatchResult]:
            pipeline = yield from opening.steps
            clip = InputFile(file, pipeline.options, self.settings)
            return (yield from match_clip(pipeline, clip, self.settings.max_clip_seconds, opening.stopwatch))

        return Work(steps(), opening.vocabulary, opening.stopwatch)

    def verify(self, file: IO[bytes], options: VerifyOptions) -> Work[Verification]:
        stopwatch = Stopwatch()
        verifier = Verifier(self.reader, self.vocabularies, self.models.speller, self._references)
        if not options.reads_signs:
            return Work(verifier.verify(None, file, options, stopwatch), None, stopwatch)
        model = self.models.for_single_signs(options.model)
        vocabulary = self.vocabularies.load(model, options.vocabulary)

        def steps() -> Steps[Verification]:
            return (yield from verifier.verify((model, vocabulary.result()), file, options, stopwatch))

        return Work(steps(), vocabulary, stopwatch)

    def demonstrate(
        self, options: DemonstrationOptions, warnings: Sequence[Notice] = (), *, readable: Collection[str] | None
    ) -> Work[str]:
        """A keypoint file. A taught sign's is a person's own recording, from a `readable` vocabulary; None is all."""
        demonstrator = Demonstrator(self.vocabularies, self.models.speller, self._references, readable)
        model = self.models.get(options.model)
        vocabulary = self.vocabularies.load(model, options.vocabulary)

        def steps() -> Steps[str]:
            return (yield from demonstrator.demonstrate(model, vocabulary.result(), options.gloss, warnings))

        return Work(steps(), vocabulary)

    def extract(
        self,
        file: IO[bytes],
        options: InputOptions,
        warnings: Sequence[Notice] = (),
        kind: KeypointFormat = "json",
        *,
        any_length: bool = False,
    ) -> Work[bytes]:
        """A clip's keypoint file."""
        stopwatch = Stopwatch()
        reader = self.reader.without_limits() if any_length else self.reader
        return Work(reader.extracting(file, options, stopwatch, warnings, kind), None, stopwatch)

    def embed(self, file: IO[bytes], options: ModelOptions) -> Floats:
        """It blocks."""
        model = self.models.for_single_signs(options.model)
        if not model.can_be_taught:
            raise model.cannot_teach()
        embedding: Floats = model.embed([find_sign(self.reader.read(file, options))])[0]
        return embedding

    def review(self, name: str, file: IO[bytes], options: ExampleOptions, *, is_new: bool) -> Work[ReviewedExample]:
        """Reads and checks an example for `teach`. With `is_new`, the vocabulary need not be there yet."""
        model = self.models.for_single_signs(options.model)
        vocabulary = self.vocabularies.load(model, self.vocabularies.writable(name))

        def steps() -> Steps[ReviewedExample]:
            known = self.vocabularies.load_or_empty(model, name) if is_new else vocabulary.result()
            return (yield from reviewed_upload(self.reader, model, known, file, options))

        return Work(steps(), None if is_new else vocabulary)

    def review_track(self, name: str, track: Track, gloss: str) -> ReviewedExample:
        """Checks keypoints for `teach`. It blocks, and the vocabulary need not be there yet."""
        model = self.models.for_single_signs()
        known = self.vocabularies.load_or_empty(model, self.vocabularies.writable(name))
        return reviewed_track(model, known, track, gloss)

    def review_correction(
        self, options: Options, recent: RecentKeypoints, correction: Correction
    ) -> Work[ReviewedExample]:
        """Checks a stretch of a stream with these options, for `teach`."""
        model = self.models.for_single_signs(self.models.get(options.model).manifest.name)
        vocabulary = self.vocabularies.load(model, options.vocabulary)

        def steps() -> Steps[ReviewedExample]:
            yield None
            track = recent.track(correction.start_ms, correction.end_ms)
            return reviewed_track(model, vocabulary.result(), track, correction.gloss)

        return Work(steps(), vocabulary)

    def teachable(self, options: Options) -> str:
        """The name of the vocabulary that a stream's corrections go to. Raises `read_only`."""
        if not options.vocabulary:
            advice = "Give the stream a `vocabulary` of your own, which may extend a shipped one."
            raise SignserveError("read_only", f"The model's own signs cannot be changed. {advice}", 403)
        return self.vocabularies.writable(options.vocabulary)

    def teach(self, name: str, reviewed: ReviewedExample, quota: Quota | None = None) -> TaughtExample:
        """It blocks until the example is on disk, and this process's streams have it."""
        example_id = self.vocabularies.add_example(name, reviewed.example, reviewed.digest, quota)
        return TaughtExample(id=example_id, gloss=reviewed.example.gloss, warnings=reviewed.warnings)

    def pipeline(
        self, options: Options, grammar: bytes | None = None, *, one_phrase: bool = False
    ) -> Work[CaptionPipeline]:
        """For a stream, which keeps up with its vocabulary inside `following`."""
        model = self.models.get(options.model)
        vocabulary = self.vocabularies.load(model, options.vocabulary)

        def steps() -> Steps[CaptionPipeline]:
            # A grammar says itself what is spelled.
            listing = options if grammar is None else options.model_copy(update={"spelling": "off"})
            signs, spelled = word_lists(listing, vocabulary.result())
            scorer = narrowed_scorer(model, vocabulary.result(), signs)
            compiled = None if grammar is None else (yield from self._grammars.compile(grammar, model, scorer))
            yield None
            expected = Expected(signs, spelled, compiled, one_phrase)
            reader, speller = self.reader, self.models.speller
            return CaptionPipeline(options, model, scorer, speller, reader.new_extractor, expected, reader.tagger())

        return Work(steps(), vocabulary)

    def following(self, pipeline: CaptionPipeline) -> AbstractContextManager[None]:
        """Meanwhile, the pipeline is handed its vocabulary after each change."""
        model = self.models.get(pipeline.options.model)
        return self.vocabularies.listening(model, pipeline.options.vocabulary, pipeline.use_vocabulary)

    def caption(self, file: IO[bytes], options: Options, on_progress: Callable[[float], Any]) -> Work[Transcript]:
        opening = self.pipeline(options)

        def steps() -> Steps[Transcript]:
            pipeline = yield from opening.steps
            recording, max_seconds = InputFile(file, options, self.settings), self.settings.max_recording_seconds
            transcript = yield from caption_recording(pipeline, recording, max_seconds, opening.stopwatch, on_progress)
            transcript.warnings += unused_hotwords(options)
            return transcript

        return Work(steps(), opening.vocabulary, opening.stopwatch)
