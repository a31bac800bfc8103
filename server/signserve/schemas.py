"""What is asked and answered, by the routes, `--json` and the Python client alike."""

from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from signserve.protocol import Also, CaptionMessage, Guess, Match, Spelled, Unknown, Warnings
from signserve.protocol import Notice as Notice

ExitMode = Literal["auto", "confidence", "patience", "off"]
SpellingMode = Literal["off", "auto", "only", "digits"]
CaptionFormat = Literal["json", "vtt", "srt", "eaf", "txt"]
Reason = Literal["no_person", "no_hands", "unsure"]
LISTED_OPTIONS = ("glosses", "hotwords")  # which a query repeats
NAME_PATTERN = r"^[a-z0-9_-]{1,64}$"  # of a vocabulary or a model
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
_MAX_WORDS = 20_000
_MAX_EXTENDED = 16
_MAX_SCOPE = 50  # vocabularies of a token, which must fit in a header


def _few_enough(words: list[str]) -> list[str]:
    """It is no `max_length`, which the schema would promise for an address too, where far fewer fit."""
    if len(words) > _MAX_WORDS:
        raise ValueError(f"there are {len(words):,} words, and there may be {_MAX_WORDS:,}")
    return words


WordList = Annotated[list[str], AfterValidator(_few_enough)]


class Region(NamedTuple):
    """In fractions of the picture."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def parse(cls, text: str) -> Self:
        with suppress(ValueError):
            left, top, right, bottom = map(float, text.split(","))
            if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
                return cls(left, top, right, bottom)
        raise ValueError("write left,top,right,bottom in fractions of the picture: 0.5,0,1,1 is its right half")


def _check_region(text: str) -> str:
    Region.parse(text)
    return text


class InputOptions(BaseModel):
    """How to read a file or a stream's frames."""

    mirrored: bool = Field(False, description="The picture is a mirror image, as a selfie is.")
    region: Annotated[str, AfterValidator(_check_region)] | None = Field(
        None, description="left,top,right,bottom, in fractions of the picture: look for the signer only there."
    )
    fps: float | None = Field(None, ge=1, le=1000, description="For keypoints with no times; by default 30.")
    aspect: float | None = Field(
        None, ge=0.1, le=10, description="The picture's width ÷ height, for keypoints with no size."
    )

    @property
    def search_region(self) -> Region | None:
        return Region.parse(self.region) if self.region else None

    @property
    def reads_signs(self) -> bool:
        return True

    @property
    def reads_spelling(self) -> bool:
        return False


class ModelOptions(InputOptions):
    model: str | None = Field(None, description="One of the loaded models; by default the first.")


class ExampleOptions(ModelOptions):
    gloss: str


class Options(ModelOptions):
    vocabulary: str | None = Field(
        None, description="A shipped or taught vocabulary; by default all the model's signs."
    )
    glosses: WordList = Field([], description="Only these signs, or spelled words, are read. Repeat it for each.")
    hotwords: WordList = Field([], description="Favours these signs, or in capitals spelled words. Repeat it for each.")
    top_k: int = Field(5, ge=1, description="How many predictions to list.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Decline below this; by default the model's.")
    early_exit: ExitMode = Field(
        "auto", description="When to skip the later layers, and in a stream the end of a sign."
    )
    spelling: SpellingMode = Field(
        "off", description="Read fingerspelled words among signs (auto), or nothing but letters (only) or numbers."
    )

    @property
    def reads_signs(self) -> bool:
        return self.spelling in ("off", "auto")

    @property
    def reads_spelling(self) -> bool:
        return self.spelling != "off"


class Prediction(BaseModel):
    gloss: str | None = Field(description="Null when the server declines; `reason` says why.")
    reason: Reason | None = None
    predictions: list[Guess] = []
    model: str
    exit_layer: int | None = Field(None, description="The deepest encoder layer that ran, from 1.")
    start_ms: float | None = None
    end_ms: float | None = None
    timings_ms: dict[str, float]
    also: Also = []
    spelled: Spelled = False
    warnings: Warnings = []


class MatchResult(BaseModel):
    match: Match | None = Field(description="Null when no phrase fits well enough; `reason` says why.")
    alternatives: list[Match] = Field([], description="The best `top_k` phrases either way, best first.")
    reason: Reason | None = None
    model: str
    timings_ms: dict[str, float] = {}
    warnings: Warnings = []


class VerifyOptions(Options):
    gloss: str = Field(description="The sign that is expected; or a letter, a number to 99, or with `spelling` a word.")


class DemonstrationOptions(BaseModel):
    gloss: str = Field(description="A sign's word, a letter, or a number from 0 to 99.")
    vocabulary: str | None = Field(None, description="Also show this vocabulary's taught signs.")
    model: str | None = Field(None, description="One of the loaded models; by default the first.")


Aspect = Literal["hands", "handshape", "place", "movement"]


class Feedback(BaseModel):
    aspect: Aspect
    message: str = Field(description="For a learner to read.")


class Verification(BaseModel):
    gloss: str = Field(description="What was expected, as the vocabulary writes it.")
    match: bool
    confidence: float = Field(description="That the clip shows it; a match from 0.5, or from `min_confidence`.")
    closest: str | None = Field(description="The likeliest sign of the vocabulary, or what was spelled.")
    rival: str | None = Field(None, description="A sign that fits clearly better, and so failed the attempt.")
    feedback: list[Feedback] = Field(description="What is off, where that is clear. It may be empty with no match.")
    reason: Reason | None = Field(None, description="Why there is no match, if no rival and no feedback say why.")
    model: str
    spelled: Spelled = False
    timings_ms: dict[str, float] = {}
    warnings: Warnings = []


class Transcript(BaseModel):
    model: str
    captions: list[CaptionMessage]
    phrases: list[str] = Field([], description="The glosses between pauses, with `[?]` where signs were missed.")
    unknown: list[Unknown] = Field([], description="Where someone signed, and no sign of the vocabulary fits.")
    warnings: Warnings = []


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
    synonyms: list[list[str]] = Field([], description="The words of each sign that has several, commonest first.")
    licence: str
    scores: dict[str, Any]
    card: str = Field(description="In Markdown.")


class VocabularyChoice(BaseModel):
    """What is left out stays as it is."""

    glosses: list[str] | None = Field(None, description="Which of the model's own signs it has; may be none.")
    extends: list[str] | None = Field(
        None, max_length=_MAX_EXTENDED, description="Other vocabularies whose signs and examples it has too."
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.glosses is None and self.extends is None:
            raise ValueError("give `glosses`, `extends` or both")
        return self


class ExampleSummary(BaseModel):
    id: str
    gloss: str
    warnings: Warnings = []


class TaughtExample(ExampleSummary):
    warnings: list[Notice]


class Problem(Notice):
    example: str | None = Field(None, exclude_if=lambda value: value is None, description="The id of the one at fault.")


class VocabularySummary(BaseModel):
    name: str
    read_only: bool


class VocabularyList(BaseModel):
    vocabularies: list[VocabularySummary]


class Vocabulary(VocabularySummary):
    glosses: list[str] = Field(description="The model's own signs that it has itself.")
    extends: list[str] = Field([], description="The vocabularies whose signs and examples it has too.")
    inherited: list[str] = Field([], description="The glosses that it has from those, the model's own and taught.")
    examples: list[ExampleSummary] = Field([], description="Its own.")
    problems: list[Problem] = Field([], description="Stored glosses and examples that this model cannot use.")


class TokenScope(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    vocabularies: list[Name] = Field(
        max_length=_MAX_SCOPE, description="It sees these alone, with their recordings, and the shipped ones."
    )
    teach: bool | list[str] = Field(False, description="It may add and delete examples: in all of them, or in these.")

    @property
    def taught(self) -> list[str]:
        return self.vocabularies * self.teach if isinstance(self.teach, bool) else self.teach

    @model_validator(mode="after")
    def _teaches_its_own(self) -> Self:
        if not set(self.taught) <= set(self.vocabularies):
            raise ValueError("`teach` may name only the token's own `vocabularies`")
        return self


class Access(BaseModel):
    key: bool = Field(description="Whether the caller may do everything.")
    vocabularies: list[str] | None = Field(description="Those that a token was made for, if it was made for some.")
    teach: list[str] = Field(description="Those that a token may teach.")


class Token(BaseModel):
    token: str
    expires_in: float = Field(description="Seconds. A stream that is open by then goes on.")


class ErrorBody(BaseModel):
    error: Notice
