"""Flags that several commands share. One left at None falls back to its `SIGNSERVE_*` variable."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from signserve.cli.outputs import OutputFiles
from signserve.engine import Engine
from signserve.interface import checked
from signserve.library import Library
from signserve.option_names import refuse_repeats
from signserve.runtime import providers
from signserve.schemas import ExitMode, InputOptions, Options, SpellingMode
from signserve.settings import Settings, load_settings
from signserve.tracking.extractors import ExtractorName

Models = Annotated[list[str] | None, Option(metavar="NAME_OR_DIR", help="A shipped model, or a bundle's folder.")]
Speller = Annotated[str | None, Option(metavar="NAME_OR_DIR", help="What reads fingerspelling; by default ASL's.")]
Tagger = Annotated[str | None, Option(metavar="NAME_OR_DIR", help="What tells signing from gestures, or `off`.")]
Device = Annotated[providers.Device | None, Option(help="Where the networks run; by default auto.")]
RecogniserDevice = Annotated[
    providers.RecogniserDevice | None, Option(help="cpu leaves the GPU to the tracker; by default as --device.")
]
Extractor = Annotated[ExtractorName | None, Option(help="What finds keypoints; by default onnx.")]
DataDir = Annotated[Path | None, Option(help="Where taught vocabularies are kept.")]
CacheDir = Annotated[Path | None, Option(help="Where the tracker's converted networks are kept.")]
Networks = Annotated[Path | None, Option(help="MediaPipe's wheel or .tflite files, to do without the download.")]
Mirrored = Annotated[bool, Option("--mirrored", help="The picture is a mirror image, as a selfie is.")]
Region = Annotated[
    str | None, Option(metavar="L,T,R,B", help="Look for the signer only there, in fractions of the picture.")
]
Fps = Annotated[float | None, Option(help="Of keypoints with no times; by default 30.")]
Aspect = Annotated[float | None, Option(help="The picture's width ÷ height, for keypoints with no size.")]
EarlyExit = Annotated[ExitMode, Option(help="When to skip the later layers.")]
Spelling = Annotated[SpellingMode, Option(help="Read spelled words among signs (auto), or only letters, or numbers.")]
Json = Annotated[bool, Option("--json", help="Print JSON, as the route would answer.")]
Force = Annotated[bool, Option("--force", help="Replace a file that this command did not write.")]
Out = Annotated[Path | None, Option("--out", "-o", help="By default, standard output.")]
Vocabulary = Annotated[  # a list, so that a second is refused and does not replace the first
    list[str] | None, Option(metavar="NAME", help="Such as everyday; by default all the model's signs.")
]
Glosses = Annotated[
    list[str] | None, Option(metavar="GLOSS", help="Read only these signs, or spelled words. Repeat it for each.")
]
Hotwords = Annotated[
    list[str] | None, Option(metavar="WORD", help="Favour these signs, or in capitals spelled words. Repeat it.")
]
Camera = Annotated[str | None, Option(metavar="NUMBER_OR_URL", help="Read this camera, 0 or rtsp://…, until Ctrl-C.")]
TopK = Annotated[int, Option(min=1, help="How many answers to list.")]
MinConfidence = Annotated[float | None, Option(min=0, max=1, help="By default the bundle's.")]


def settings_of(context: Context) -> Settings:
    """From those of a command's flags that are settings."""
    return load_settings(**{name: value for name, value in context.params.items() if name in Settings.model_fields})


def library_of(context: Context) -> Library:
    """It is closed when the command ends."""
    return context.with_resource(Library(Engine(settings_of(context)).load()))


def outputs_of(context: Context, command: str) -> OutputFiles:
    """For a command that has the flag `force`."""
    return OutputFiles(settings_of(context).cache_dir, command, context.params["force"])


def options_of(context: Context, kind: type[InputOptions] = Options) -> dict[str, Any]:
    """Those that are a call's options, checked at once. --model is a setting here: it says what to load."""
    options = {name: context.params[name] for name in kind.model_fields.keys() & context.params.keys() - {"model"}}
    if "vocabulary" in options:
        refuse_repeats("vocabulary" for _ in options["vocabulary"] or ())
        options["vocabulary"] = next(iter(options["vocabulary"] or ()), None)
    checked(kind, options, "flags")
    return options
