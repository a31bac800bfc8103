"""A recipe: everything that decides a model, but for the data's place. `docs/recipes.md` lists the options."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from signserve.bundles.bundle import open_bundle
from signserve.bundles.manifest import FeatureSettings, Manifest, NonSigns, Teaching
from signserve.bundles.migrations import names_start
from signserve.errors import SignserveError, explain
from signserve.schemas import Name
from signserve_models.siformer.config import SiformerConfig
from signserve_models.vlt.config import VltConfig
from signserve_training.data_formats import DataFormat, Encoding, Layout, ReadOptions

RECIPES = Path(__file__).parent / "recipes"
_PATHS = ("start_from", "lexicon", "path", "shapes", "takes", "fluent", "phonology")  # options
Transform = Literal["rotate", "squeeze", "perspective", "arm_rotate"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _Data(Layout):
    first_glosses: int | None = Field(None, ge=2)
    val_share: float = Field(0.2, ge=0, lt=1)


class MixedSet(_Section):
    """One of several data sets. `weight` is how many times an epoch takes each of its clips, on average."""

    path: str  # from the data's folder
    weight: float = Field(1.0, gt=0, le=100)
    language: str | None = None  # by default the recipe's
    min_signers: int | None = Field(None, ge=2)  # by default the data's
    format: DataFormat | None = None  # likewise
    most_takes: int | None = Field(None, ge=1)  # of one word by one signer, in training
    extends: str | None = None  # the name of an earlier set, of the same kind of recording and with the same signer ids
    bodiless: bool = False  # it has hands alone, which are put on the bodies of other clips of their signs

    @property
    def name(self) -> str:
        return Path(self.path).name


class Data(_Data, ReadOptions):
    mix: tuple[MixedSet, ...] = ()
    lexicon: str | None = None  # a shipped one's name, or a folder
    split_column: Literal["signer_split", "official_split"] = "signer_split"
    leave_out: tuple[int, int] = (0, 0)
    track_videos: bool = False
    phonology: str | None = None  # a table of how signs are made, from the data's folder
    learn_from_val: bool = True  # a sign that has no other clips
    min_signers: int = Field(3, ge=2)  # a sign with fewer gets no demonstration, and no feedback from /verify

    @field_validator("mix")
    @classmethod
    def _names_differ(cls, mix: tuple[MixedSet, ...]) -> tuple[MixedSet, ...]:
        if len({source.name for source in mix}) < len(mix):
            raise ValueError("the paths must end in different names, by which the scores go")
        for place, source in enumerate(mix):
            if source.extends not in (None, *(earlier.name for earlier in mix[:place] if not earlier.extends)):
                raise ValueError(f"{source.name} can only extend an earlier data set that extends no other")
        return mix


class Pointing(_Section):
    """A sign that is a point of the index finger. Places are in shoulder widths from between the shoulders."""

    gloss: str
    hands: tuple[str, ...]  # the signs that lend the hand
    x: tuple[float, float]  # the fingertip's range. A right hand comes from the negative side.
    y: tuple[float, float]  # downward
    turn: tuple[float, float] = (-15, 15)  # degrees clockwise
    count: int = Field(36, ge=1)


class Augmentation(_Section):
    strength: float = Field(0.0, ge=0)
    seated: float = Field(0.0, ge=0, le=1)
    beginners: float = Field(0.0, ge=0, le=1)
    one_hand: float = Field(0.0, ge=0, le=1)
    short: float = Field(0.0, ge=0, le=1)
    few_frames: float = Field(0.0, ge=0, le=1)
    borrowed_shapes: float = Field(0.0, ge=0, le=1)
    mixup: float = Field(0.0, ge=0)
    pointing: tuple[Pointing, ...] = ()
    non_signs: float = Field(0.0, ge=0, le=1)
    transforms: tuple[Transform, ...] = ()
    noise: float = Field(0.0, ge=0)
    smote: bool = False


class BaseTraining(_Section):
    start_from: str | None = None
    epochs: int = Field(ge=0)
    batch: int = Field(ge=2)
    optimiser: Literal["muon", "adamw"] = "adamw"
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(0.0, ge=0)
    precision: Literal["auto", "no", "fp16", "bf16"] = "auto"


class Training(BaseTraining):
    schedule: Literal["trapezoid", "steps"] = "trapezoid"
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    margin: float = Field(0.0, ge=0)
    train_exits: bool = True
    phonology_weight: float = Field(1.0, gt=0)
    workers: int | None = Field(None, ge=0)  # processes that make batches; by default only a GPU gets any


class ExitFit(_Section):
    auto: Literal["confidence", "patience", "off"] = "confidence"
    patience: int = Field(1, ge=1)
    budget: float = Field(0.23, ge=0, le=1)


class Readout(_Section):
    split_below: float = Field(-1.0, ge=-1, le=1)  # a sign's clips that are less alike than this cosine get two classes
    tuning_rate: float = Field(0.0, ge=0)  # at which the centres are then tuned on augmented clips; 0 leaves them
    balance: float = Field(0.0, ge=0, le=1)  # in that tuning a clip weighs its sign's clips to the power of minus this
    # Priors, as natural logarithms of odds.
    per_zipf: float = Field(0.0, ge=0, le=3)  # for a word that is ten times commoner
    listed: float = Field(0.0, ge=0, le=5)  # for one in a vocabulary of the lexicon
    outside_weight: float = Field(0.2, gt=0, le=1)
    non_signs: NonSigns = NonSigns()
    decline_others: float = Field(0.0, ge=0, lt=1)  # the floor for non-signs is fitted to this share of made-up signs


class _Recipe(_Section):
    name: Name
    language: str = "und"
    licence: str = "Not stated."
    seed: int = 0

    def for_manifest(self) -> dict[str, Any]:
        """As JSON, with only the last part of each path: a bundle must not hold a local one."""

        def clean(key: str, value: Any) -> Any:
            if isinstance(value, dict):
                return {name: clean(name, each) for name, each in value.items()}
            if isinstance(value, list):
                return [clean(key, each) for each in value]
            return Path(value).name if value and key in _PATHS else value

        return dict(clean("", self.model_dump(mode="json")))


class Recipe(_Recipe):
    """For a Siformer."""

    data: Data = Data()
    features: FeatureSettings = FeatureSettings()
    model: SiformerConfig = SiformerConfig()
    augmentation: Augmentation = Augmentation()
    training: Training
    exits: ExitFit = ExitFit()
    readout: Readout = Readout()
    teaching: Teaching = Teaching()

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        can_decline = self.augmentation.non_signs and self.model.classifier == "cosine" and not self.training.start_from
        if self.readout.decline_others and not can_decline:
            raise ValueError(
                "readout.decline_others needs augmentation.non_signs, a cosine classifier and no start_from"
            )
        if self.data.phonology and self.model.classifier != "cosine":
            raise ValueError("data.phonology needs a cosine classifier")
        return self


class SentenceData(_Data):
    fps: float = Field(12.5, gt=0)  # the model's own rate
    file_fps: float | None = Field(None, ge=1, le=1000)  # this and the next are as in `ReadOptions`
    aspect: float | None = Field(None, ge=0.1, le=10)
    stitch: int = Field(0, ge=0)  # sentences an epoch, made from single signs
    first_sentences: int | None = Field(None, ge=2)
    unseen_phrases: float = Field(0.0, ge=0, lt=1)
    side: int = Field(224, ge=32, multiple_of=8)
    most_frames: int = Field(150, ge=2)
    drop_frames: bool = True
    random_crop: bool = True
    strength: float = Field(0.0, ge=0)

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(include={*Layout.model_fields, "aspect"}), fps=self.file_fps)


class SentenceLosses(_Section):
    sac: float = Field(0.0, ge=0)
    gamma: float = Field(14, gt=0)
    sec: float = Field(0.0, ge=0)
    visual_enhancement: float = Field(0.0, ge=0)
    visual_alignment: float = Field(0.0, ge=0)
    exits: float = Field(0.0, ge=0)


class SentenceTraining(BaseTraining):
    schedule: Literal["plateau", "trapezoid"] = "plateau"
    freeze_statistics_after: float = Field(1.0, ge=0, le=1)
    beam: int = Field(1, ge=1)
    protocol: Literal["plain", "phoenix2014", "phoenix2014t"] = "plain"


class SentenceRecipe(_Recipe):
    """For a VLT."""

    task: Literal["continuous"]
    data: SentenceData = SentenceData()
    model: VltConfig = VltConfig()
    losses: SentenceLosses = SentenceLosses()
    training: SentenceTraining

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.losses.sac and (self.model.input, self.model.spatial) != ("rgb", "attention"):
            raise ValueError('losses.sac needs an RGB model with spatial = "attention"')
        if self.data.stitch and self.model.input == "rgb":
            raise ValueError("only keypoints can be stitched")
        if self.model.input == "hand":
            raise ValueError('model.input = "hand" is for task = "spelling"')
        return self


class SpellerData(_Section):
    """Folders are from the data's."""

    shapes: str  # has `shapes.parquet`
    takes: tuple[str, ...] = ()  # keypoint tables of letters, and of signs and idling, which are not spelling
    fluent: str | None = None  # a keypoint table whose one-letter glosses are scored for the card, if it is there
    encoding: Encoding = None
    fps: float = Field(15, gt=0, le=60)  # the model's own rate
    frames: int = Field(64, ge=16)  # of a synthesised sequence
    sequences: int = Field(ge=2)  # an epoch
    stills: int = Field(16, ge=0)  # for each sequence, single hands on which the front is trained as well
    strength: float = Field(1.0, ge=0, le=3)  # of the variation in hands, views and tracking


class SpellerRecipe(_Recipe):
    """For a VLT that reads fingerspelling."""

    task: Literal["spelling"]
    data: SpellerData
    model: VltConfig
    training: BaseTraining

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.model.input != "hand" or not self.model.reach or self.training.start_from:
            raise ValueError('a speller needs model.input = "hand" and a model.reach, and starts from nothing')
        return self


class TaggerData(_Section):
    """Folders are from the data's."""

    takes: tuple[str, ...]  # keypoint tables, whose column `kind` says what each clip shows
    shapes: str  # has `shapes.parquet`, for synthetic spelling
    most_takes: int = Field(24, ge=1)  # of one word by one signer
    encoding: Encoding = None
    fps: float = Field(7.5, gt=0, le=15)  # the model's own rate
    frames: int = Field(40, ge=4)  # of a scene
    scenes: int = Field(ge=2)  # an epoch
    strength: float = Field(1.1, ge=0, le=3)  # of the variation in signers and cameras


class TaggerRecipe(_Recipe):
    """For a VLT that tells signing and spelling from gestures."""

    task: Literal["activity"]
    data: TaggerData
    model: VltConfig
    training: BaseTraining

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        model = self.model
        looks_ahead = not model.reach or model.reach[1] or model.convolution or model.query_convolution
        if model.input != "keypoints" or looks_ahead or self.training.start_from:
            needs = 'model.input = "keypoints", a model.reach of [N, 0] and no convolutions, so as not to look ahead'
            raise ValueError(f"a tagger needs {needs}, and starts from nothing")
        return self


AnyRecipe = Recipe | SentenceRecipe | SpellerRecipe | TaggerRecipe


def load_recipe(
    name_or_file: str,
    changes: Sequence[str] = (),
    name: str = "signs",
    begun: AnyRecipe | None = None,
    reading: ReadOptions | None = None,
) -> AnyRecipe:
    """`changes` are like `training.epochs=5`, and `name` serves if the recipe has none. `reading` is laid over both.

    A Siformer's recipe that starts from a bundle takes that bundle's features, network, licence and teaching. In a run
    that has `begun`, it takes them from that run's recipe, since the bundle may be gone.
    """
    document = {"name": name, **_read(name_or_file)}
    for change in changes:
        _apply(change, document)
    training = document.get("training")
    if isinstance(training, dict) and (start := training.get("start_from")):
        begun = begun if begun and names_start(start, begun.training.start_from) else None
        if begun:
            training["start_from"] = begun.training.start_from
        if "task" not in document:
            if clash := {"features", "model"} & document.keys():
                fault = f"[{min(clash)}] comes from {start}, and cannot be set with start_from."
                raise SignserveError("bad_recipe", fault)
            document = _inherited(str(start), begun) | document
    return _validated(_with_reading(document, reading or ReadOptions()))


def read_with(recipe: AnyRecipe, reading: Layout) -> AnyRecipe:
    """With those of `reading`'s options that were set."""
    return _validated(_with_reading(recipe.model_dump(), reading))


def _with_reading(document: dict[str, Any], reading: Layout) -> dict[str, Any]:
    given = reading.model_dump(exclude_unset=True)
    if "fps" in given and "task" in document:
        given["file_fps"] = given.pop("fps")
    data = document.get("data", {})
    return document | {"data": data | given} if given and isinstance(data, dict) else document


def _validated(document: dict[str, Any]) -> AnyRecipe:
    try:
        if document.get("task") == "spelling":
            return SpellerRecipe.model_validate(document)
        if document.get("task") == "activity":
            return TaggerRecipe.model_validate(document)
        return (SentenceRecipe if "task" in document else Recipe).model_validate(document)
    except ValidationError as error:
        raise SignserveError("bad_recipe", f"In the recipe, {explain(error.errors())}.") from error


def changes_to(wanted: AnyRecipe, recipe: AnyRecipe) -> list[str]:
    """Those that turn `recipe` into the `wanted` one, as `load_recipe` takes them.

    A `Layout` is left out. It only decides which the clips are, and a run checks those by themselves.
    """
    layout = {"data": set(Layout.model_fields)}
    theirs, ours = (dict(_options(each.model_dump(mode="json", exclude=layout))) for each in (wanted, recipe))
    return [f"{name}={json.dumps(value)}" for name, value in theirs.items() if ours.get(name) != value]


def _options(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in document.items():
        yield from _options(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def _inherited(start: str, begun: AnyRecipe | None) -> dict[str, Any]:
    if isinstance(begun, Recipe):
        return begun.model_dump(include={"features", "model", "licence", "teaching"})
    base = open_bundle(start).of_kind(Manifest).manifest
    return base.model_dump(include={"features", "licence", "teaching"}) | {"model": base.recipe.get("model")}


def _read(name_or_file: str) -> dict[str, Any]:
    shipped = {path.stem: path for path in RECIPES.glob("*.toml")}
    try:
        return tomllib.loads(shipped.get(name_or_file, Path(name_or_file)).read_text(encoding="utf-8-sig"))
    except OSError as error:
        message = f"{name_or_file} is neither a shipped recipe ({', '.join(sorted(shipped))}) nor a readable file."
        raise SignserveError("bad_recipe", message) from error
    except ValueError as error:
        raise SignserveError("bad_recipe", f"{name_or_file} is not TOML: {error}.") from error


def _apply(change: str, document: dict[str, Any]) -> None:
    path, equals, text = change.partition("=")
    *sections, key = path.strip().split(".")
    for section in sections:
        document = document.setdefault(section, {})
    if not equals or not isinstance(document, dict):
        raise SignserveError(
            "bad_recipe", f"--set takes SECTION.OPTION=VALUE, such as training.epochs=5, not {change!r}."
        )
    try:
        document[key] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        document[key] = text  # a word needs no quotes
