"""A bundle's `manifest.json`, in today's format. `migrations` brings an older one up to it."""

from abc import abstractmethod
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StringConstraints, model_validator

from signserve.bundles.vlt_layer import Attention
from signserve.schemas import Name

FORMAT_VERSION = 3

FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class FeatureSettings(BaseModel):
    """Stored in a bundle. `version` names the arithmetic, which must never change under trained weights."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1] = 1
    kind: Literal["geometry", "coordinates"] = "geometry"
    frames: int = Field(16, ge=2, le=1024)
    normalise: bool = True
    rectify: tuple[Literal["abduction", "flexion"], ...] = ()
    rectify_alpha: float = Field(0.4, ge=0, le=1)
    either_hand: bool = True


class Calibration(_Part):
    """In a vocabulary of `size` signs: how the best sign's probability becomes a confidence, and where it is declined.

    The confidence's log-odds are `slope` × the probability's + `shift`.
    """

    size: int = Field(ge=1)
    slope: float = Field(1.0, gt=0)
    shift: float = 0.0
    clip_min_confidence: float = Field(0.0, ge=0, le=1)
    stream_min_confidence: float = Field(0.0, ge=0, le=1)
    min_confidence_inside: float = Field(1.0, ge=0, le=1)  # for a stream that keeps to the vocabulary, if it is lower

    @property
    def early_final_confidence(self) -> float:
        """The confidence at which a stream need not wait for a sign's end: halfway from acceptable to certain."""
        return max((1 + self.clip_min_confidence) / 2, 0.85)


class Exits(_Part):
    """`confidence` has, for each layer but the last, the margin over the second sign at which the best is taken."""

    auto: Literal["confidence", "patience", "off"] = "confidence"
    confidence: list[float]
    patience: int = Field(1, ge=1)


class Teaching(_Part):
    """Cosines between a taught example and another sign.

    Above `same_sign`, a trained sign may be the taught one under another name. Above `too_alike`, teaching warns.
    """

    same_sign: float = 0.5
    too_alike: float = 0.6


class NonSigns(_Part):
    """A non-sign class competes with the cosine `floor` + `slope` × its own.

    What is no sign is too varied to be near any one centre. It shows mostly in being far from every sign.
    """

    floor: float = Field(0.31, ge=-1, le=1)
    slope: float = Field(0.55, ge=0, le=1)


class BaseManifest(_Part):
    """What a bundle of any task has. `format_version` is the one that its files were written in."""

    format_version: Literal[1, 2, 3]
    task: str
    name: Name
    language: str
    licence: str
    glosses: list[str] = Field(min_length=1)
    vocabularies: dict[Name, list[str]] = {}
    checksums: dict[FileName, str]
    recipe: dict[str, Any] = {}
    data: dict[str, Any] = {}
    scores: dict[str, Any] = {}

    @property
    @abstractmethod
    def networks(self) -> list[str]: ...

    def words(self) -> list[list[str]]:
        """Of each sign, commonest first."""
        return [[gloss] for gloss in self.glosses]

    @property
    def weight_checksums(self) -> dict[str, str]:
        return {name: self.checksums[name] for name in self.networks}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        known = set(self.glosses)
        if len(known) != len(self.glosses):
            raise ValueError("`glosses` must differ")
        if not all(glosses and known.issuperset(glosses) for glosses in self.vocabularies.values()):
            raise ValueError("a vocabulary is empty, or has a gloss that the model lacks")
        if not set(self.checksums).issuperset(self.networks):
            raise ValueError("a network has no checksum")
        return self


class VltManifest(BaseManifest):
    """A streaming model.

    For sentences, its classes are the glosses, one for any other sign, and the blank. For spelling they are those of
    `alphabet`, and its glosses are the characters and numbers that it reads. A tagger's glosses name its classes.
    """

    format_version: Literal[1, 2, 3] = 3
    task: Literal["continuous", "spelling", "activity"]
    input: Literal["keypoints", "rgb"] = "keypoints"
    features_version: Literal[1] = 1
    fps: float = Field(gt=0, le=120)
    side: int = Field(224, ge=32, le=1024)  # of the square that an RGB model sees
    window: float = Field(gt=0)  # the frames that a gloss or a letter takes on average
    front: FileName
    layers: list[FileName] = Field(min_length=1)
    back: int = Field(ge=0, le=1000)  # the frames before and after that a layer's output depends on
    ahead: int = Field(ge=0, le=1000)
    kernel: int = Field(ge=1)  # the frames of a layer's convolution, which comes before its attention
    # A frame needs no later layer if it is this likely to be the blank, or for a speller any one class.
    exit_confidence: float | None = Field(None, gt=0, le=1)
    # A speller's log-odds of one letter after another, against any letter. A space is a word's start.
    letter_pairs: dict[str, FiniteFloat] = {}

    @property
    def networks(self) -> list[str]:
        return [self.front, *self.layers]

    @property
    def attention(self) -> Attention:
        model, half = self.recipe["model"], self.kernel // 2
        window = self.window if model["local"] else None
        return Attention(model["heads"], self.back - half, self.ahead - half, model["reach"], window)


class Manifest(BaseManifest):
    """A model of single signs."""

    format_version: Literal[1, 2] = 2
    task: Literal["isolated"] = "isolated"
    input: Literal["keypoints"] = "keypoints"
    signs: list[Annotated[list[int], Field(min_length=1)]]  # each one's glosses by number, commonest first
    # How likely each sign is beforehand, against the commonest. By default all are alike.
    priors: list[Annotated[float, Field(gt=0, le=1)]] = []
    # Each class's sign. A sign has a class for each way to make it; a class with none is something to decline.
    classes: list[int | None]
    non_sign_classes: int = Field(0, ge=0)  # this many, the last, stand for talking, idling and moves between signs
    non_signs: NonSigns = NonSigns()
    features: FeatureSettings
    layers: list[FileName] = Field(min_length=1)  # the last one holds the decoder too
    decoder: FileName | None = None  # answers after an early exit, where the exits only say when to stop
    classifier: FileName | None = None  # from embeddings to logits, unless the layers give logits themselves
    scale: float = Field(gt=0)
    temperatures: list[Annotated[float, Field(gt=0)]]  # of each layer's softmax
    # Signs outside a vocabulary count this much in the softmax, so that making one of them lowers every
    # probability instead of electing its nearest neighbour.
    outside_weight: float = Field(0.2, gt=0, le=1)
    exits: Exits
    calibration: list[Calibration] = Field(min_length=1)
    teaching: Teaching = Teaching()

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if {number for sign in self.signs for number in sign} != set(range(len(self.glosses))):
            raise ValueError("the signs must have all the glosses, and no others")
        signs = len(self.signs)
        if set(self.classes) - {None} != set(range(signs)):
            raise ValueError("of the signs, each must have a class")
        if len(self.priors) not in (0, signs):
            raise ValueError("each sign needs a prior")
        if self.classes[::-1][: self.non_sign_classes] != [None] * min(self.non_sign_classes, len(self.classes) + 1):
            raise ValueError("a non-sign class has a sign")
        if len(self.exits.confidence) + 1 != len(self.layers) or len(self.temperatures) != len(self.layers):
            raise ValueError("each layer needs a temperature, and each but the last an exit threshold")
        return self

    @property
    def networks(self) -> list[str]:
        return [name for name in (*self.layers, self.decoder, self.classifier) if name]

    def words(self) -> list[list[str]]:
        return [[self.glosses[n] for n in sign] for sign in self.signs]

    def calibration_for(self, size: int) -> Calibration:
        """Between the fitted sizes, by the size's logarithm."""
        fitted = sorted(self.calibration, key=lambda entry: entry.size)
        sizes = np.log([entry.size for entry in fitted])
        values: dict[str, Any] = {
            field: float(np.interp(np.log(size), sizes, [getattr(entry, field) for entry in fitted]))
            for field in Calibration.model_fields
        }
        return Calibration(**values | {"size": size})


AnyManifest = Manifest | VltManifest
