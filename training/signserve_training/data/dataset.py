"""What every reader gives: labelled clips, whose keypoints are read when they are wanted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve_training.data.readers.phonology import Phonology
from signserve_training.data_formats import ReadOptions

Split = Literal["train", "val", "test"]
SPLIT_NAMES: dict[str, Split] = {"train": "train", "val": "val", "test": "test"}
SPLIT_NAMES |= {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}


@dataclass(frozen=True)
class Selection:
    """The clips to evaluate on. With `videos`, those of a data set of keypoints are tracked anew."""

    path: Path
    split: Split | Literal["all"] | None = None
    videos: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    names: frozenset[str] | None = None  # only the clips that have these

    def has(self, clip: "Clip", split: str) -> bool:
        return split in ("all", clip.split) and (self.names is None or clip.name in self.names)

    def options_beside(self, trained_with: ReadOptions) -> ReadOptions:
        """Its own, and where it has none, the tier, the rate and the shape that a model's training data had."""
        inherited = trained_with.model_dump(include={"tier", "fps", "aspect"})
        return ReadOptions(**dict(ReadOptions()) | inherited | self.options.model_dump(exclude_unset=True))

    def split_among(self, splits: Iterable[Split | None]) -> str:
        """By default `test`, if there is one."""
        return self.split or ("test" if "test" in splits else "all")


def frame_files(folder: Path) -> list[Path]:
    """The pictures of a video that is stored as a folder of frames."""
    return sorted([*folder.rglob("*.png"), *folder.rglob("*.jpg")])


def split_of(text: str, place: str) -> Split | None:
    if text and text.lower() not in SPLIT_NAMES:
        raise SignserveError("bad_table", f"{place}: the split is {text!r}; write train, val or test.")
    return SPLIT_NAMES.get(text.lower())


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A video or keypoint file, or the stretch of one between two times.

    If it `may_be_trimmed`, the file may already be just that stretch. `fps` and `aspect` serve if the file has none.
    """

    path: Path
    start_ms: float = 0
    end_ms: float = float("inf")
    may_be_trimmed: bool = False
    fps: float | None = None
    aspect: float | None = None

    @property
    def is_cut(self) -> bool:
        return self.start_ms > 0 or self.end_ms < float("inf")


@dataclass(frozen=True, slots=True)
class Clip:
    """`variant` tells apart the ways to make one gloss. Clips of one `duplicate_group` are one recording.

    `video` is a recording of a clip whose `source` is ready-made keypoints. `dataset` is its name in a recipe's mix,
    `extends` that of the data set which that one continues, and `language` is None for the recipe's own.
    """

    name: str
    gloss: str
    source: Excerpt | Callable[[], Track]
    signer: str | None = None
    split: Split | None = None
    variant: str = ""
    duplicate_group: str = ""
    video: Excerpt | None = None
    dataset: str = ""
    language: str | None = None
    extends: str | None = None

    @property
    def collection(self) -> str:
        return self.extends or self.dataset

    @property
    def person(self) -> tuple[str, str] | None:
        """Its signer, among all the data sets: each collection numbers its own."""
        return (self.collection, self.signer) if self.signer else None

    @property
    def recording(self) -> Path | None:
        """The longer one that it is cut from."""
        source = self.source
        return source.path if isinstance(source, Excerpt) and source.is_cut and not source.may_be_trimmed else None


@dataclass
class Reading:
    """What a reader understood, in words for its user. `skipped` has the name of each row or file, and why."""

    layout: str = ""
    roles: dict[str, list[str]] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)

    def use(self, role: str, source: str) -> None:
        """Notes that `source`, such as a column, serves for `role`."""
        self.roles.setdefault(role, []).append(source)


@dataclass(frozen=True)
class DataSet:
    """`glosses` are in the data set's own order. `vocabularies` are named subsets of them.

    `non_signs` are clips with no gloss, of people who talk or idle. `letters` are takes of fingerspelled letters,
    and `numbers` of numbers. `bodiless` are takes of signs that show hands alone. `signing` is fluent signing with no
    glosses.
    """

    clips: list[Clip]
    glosses: list[str]
    vocabularies: dict[str, list[str]]
    non_signs: list[Clip] = field(default_factory=list)
    letters: list[Clip] = field(default_factory=list)
    numbers: list[Clip] = field(default_factory=list)
    bodiless: list[Clip] = field(default_factory=list)
    signing: list[Clip] = field(default_factory=list)
    phonology: Phonology = field(default_factory=Phonology)
    reading: Reading = field(default_factory=Reading)

    @classmethod
    def of(cls, clips: list[Clip], reading: Reading | None = None) -> "DataSet":
        return cls(clips, sorted({clip.gloss for clip in clips}), {}, reading=reading or Reading())
