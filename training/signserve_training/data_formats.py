"""The layouts of data sets, and the options for reading one. Recipes, readers and the command line all name them."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

DataFormat = Literal["folders", "table", "elan", "wlasl", "lsa64", "spoter", "kaggle", "keypoints", "phoenix"]
Role = Literal["file", "gloss", "signer", "split", "variant", "start", "end", "duration"]
TimeUnit = Literal["s", "ms", "frames"]


def _known_encoding(name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}. Write one such as cp1252") from None


def _known_levels(folders: str | None) -> str | None:
    levels = [level for level in (folders or "gloss").split("/") if level != "*"]
    if "gloss" not in levels or len(set(levels) & {"gloss", "signer", "split"}) < len(levels):
        raise ValueError("write one of gloss, signer, split and * for each level, such as */gloss/signer")
    return folders


Encoding = Annotated[str | None, AfterValidator(_known_encoding)]  # of the data's tables; by default Unicode
Patterns = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or ())]


class Layout(BaseModel):
    """Where a data set's clips and labels are. What is left out is told from the files."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: DataFormat | None = None
    encoding: Encoding = None
    columns: dict[Role, str] = {}  # each role's heading; an empty one is for no column
    time_unit: TimeUnit | None = None
    folders: Annotated[str | None, AfterValidator(_known_levels)] = None
    tier: Patterns = ()
    tier_video: Patterns = ()  # each is VIDEO or TIER=VIDEO, where VIDEO is a pattern or a place among the links


class ReadOptions(Layout):
    """`fps` is for frame numbers and for keypoint files with no times, and `aspect` for those with no size."""

    fps: float | None = Field(None, ge=1, le=1000)
    aspect: float | None = Field(None, ge=0.1, le=10)
