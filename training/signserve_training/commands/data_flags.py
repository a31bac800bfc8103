"""The flags that say how to read a data set. Each is also an option in a recipe's `data`."""

from typing import Annotated

from typer import BadParameter, Context, Option

from signserve.interface import checked
from signserve_training import data_formats
from signserve_training.data_formats import ReadOptions

DATA_HELP = "A folder of clips for each sign, a label table, ELAN files, or a known data set."
_PANEL = "Reading the data"

Format = Annotated[
    data_formats.DataFormat | None,
    Option("--format", help="The data's layout; by default it is detected.", rich_help_panel=_PANEL),
]
Encoding = Annotated[str | None, Option(help="Of tables that are not Unicode, such as cp1252.", rich_help_panel=_PANEL)]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=HEADING",
        help="A table's column for file, gloss, signer, split, variant, start, end or duration. Repeat it.",
        rich_help_panel=_PANEL,
    ),
]
TimeUnit = Annotated[
    data_formats.TimeUnit | None,
    Option(help="Of a table's times; by default as its headings say.", rich_help_panel=_PANEL),
]
Folders = Annotated[
    str | None,
    Option(metavar="LEVELS", help="What each level of folders is, as in '*/gloss/signer'.", rich_help_panel=_PANEL),
]
Tier = Annotated[
    list[str] | None,
    Option(help="Of ELAN files: its name, or a pattern such as 'Gloss* S1'. Repeat it.", rich_help_panel=_PANEL),
]
TierVideo = Annotated[
    list[str] | None,
    Option(
        metavar="TIER=VIDEO", help="Which linked video shows a tier: a number or a pattern.", rich_help_panel=_PANEL
    ),
]
Fps = Annotated[float | None, Option(help="Of frame numbers, and of keypoints with no times.", rich_help_panel=_PANEL)]
Aspect = Annotated[float | None, Option(help="Width ÷ height, for keypoints with no size.", rich_help_panel=_PANEL)]
Recipe = Annotated[str, Option(help="A shipped recipe's name, or a TOML file.")]
Changes = Annotated[list[str] | None, Option("--set", help="Changes the recipe, as in training.epochs=5.")]


def read_options(context: Context) -> ReadOptions:
    """From a command's flags. Only those that were given count as set."""
    given = {
        name: value for name in ReadOptions.model_fields if (value := context.params.get(name)) not in (None, (), [])
    }
    if any("=" not in each for each in given.get("columns", ())):
        raise BadParameter("--column takes ROLE=HEADING, such as gloss=Lemma.")
    if "columns" in given:
        given["columns"] = dict(each.split("=", 1) for each in given["columns"])
    return checked(ReadOptions, given, "flags")
