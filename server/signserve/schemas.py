"""What is asked and answered, by the routes, `--json` and the Python client alike."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from signserve.protocol import Also, CaptionMessage, Guess, Spelled, Unknown

ExitMode = Literal["auto", "confidence", "patience", "off"]
SpellingMode = Literal["off", "auto", "only", "digits"]
CaptionFormat = Literal["json", "vtt", "srt", "eaf"]


class Options(BaseModel):
    model: str | None = Field(None, description="One of the loaded models; by default the first.")
    vocabulary: str | None = Field(
        None, description="A shipped or taught vocabulary; by default all the model's signs."
    )
    top_k: int = Field(5, ge=1, description="How many predictions to list.")
    mirrored: bool = Field(False, description="The picture is a mirror image, as a selfie is.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Decline below this; by default the bundle's.")
    early_exit: ExitMode = Field(
        "auto", description="When to skip the later layers, and in a stream the end of a sign."
    )
    spelling: SpellingMode = Field(
        "off", description="Read fingerspelled words among signs (auto), or nothing but letters (only) or digits."
    )

    @property
    def reads_signs(self) -> bool:
        return self.spelling in ("off", "auto")


class Prediction(BaseModel):
    gloss: str | None = Field(description="Null when the server declines; `reason` says why.")
    reason: Literal["no_person", "no_hands", "unsure"] | None = None
    predictions: list[Guess] = []
    model: str
    exit_layer: int | None = Field(None, description="The deepest encoder layer that ran, from 1.")
    start_ms: float | None = None
    end_ms: float | None = None
    timings_ms: dict[str, float]
    also: Also = []
    spelled: Spelled = False


class Transcript(BaseModel):
    model: str
    captions: list[CaptionMessage]
    unknown: list[Unknown] = Field([], description="Where someone signed, and no sign of the vocabulary fits.")


class ModelSummary(BaseModel):
    name: str
    task: str
    input: str
    language: str
    provider: str
    layers: int
    vocabularies: list[str]


class ModelList(BaseModel):
    models: list[ModelSummary]
    speller: ModelSummary | None = Field(None, description="What the option `spelling` uses.")


class ModelDetail(ModelSummary):
    glosses: list[str]
    licence: str
    scores: dict[str, Any]
    card: str = Field(description="In Markdown.")


class GlossChoice(BaseModel):
    glosses: list[str] = Field(description="Which of the model's own signs the vocabulary has; may be none.")


class ExampleSummary(BaseModel):
    id: str
    gloss: str


class Notice(BaseModel):
    code: str
    message: str


class TaughtExample(ExampleSummary):
    warnings: list[Notice]


class VocabularySummary(BaseModel):
    name: str
    read_only: bool


class VocabularyList(BaseModel):
    vocabularies: list[VocabularySummary]


class Vocabulary(VocabularySummary):
    glosses: list[str] = Field(description="The model's own signs that it has.")
    examples: list[ExampleSummary] = []
    problems: list[Notice] = Field([], description="Stored glosses and examples that this model cannot use.")


class Token(BaseModel):
    token: str
    expires_in: float = Field(description="Seconds. A stream that is open by then goes on.")


class ErrorBody(BaseModel):
    error: Notice
