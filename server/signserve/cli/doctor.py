"""`signserve doctor`."""

import json
import platform
import statistics
import tempfile
from collections.abc import Callable
from contextlib import closing
from time import perf_counter
from typing import Annotated

import numpy as np
import typer

from signserve import __version__
from signserve.bundles.manifest import Manifest
from signserve.cli import flags
from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.library import Library
from signserve.recognition.sign_model import SignModel
from signserve.runtime.cores import usable_cores
from signserve.runtime.library import onnxruntime
from signserve.runtime.network import CPU
from signserve.runtime.providers import Provider, installed_builds
from signserve.runtime.steps import run_steps
from signserve.tracking.crops import whole_picture
from signserve.tracking.extractors import HolisticExtractor
from signserve.tracking.inference import InputImage, crop_networks
from signserve.tracking.networks import network_files
from signserve.vocabulary.store import VocabularyStore

_GLOSSES_TRIED = 20


def doctor(
    context: typer.Context,
    model: flags.Models = None,
    speller: flags.Speller = None,
    tagger: flags.Tagger = None,
    device: flags.Device = None,
    recogniser_device: flags.RecogniserDevice = None,
    extractor: flags.Extractor = None,
    data_dir: flags.DataDir = None,
    cache_dir: flags.CacheDir = None,
    networks: flags.Networks = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Load and run all that a server would, and say which provider it uses and why. Exits with 1 on a fault."""
    engine = context.with_resource(closing(Engine(flags.settings_of(context))))
    report = {}
    for name, check in _CHECKS.items():
        try:
            report[name] = {"ok": True, "detail": check(engine)}
        except SignserveError as error:
            report[name] = {"ok": False, "detail": error.message}
        if not as_json:
            typer.echo(f"{'ok' if report[name]['ok'] else 'FAULT':6}{name:13}{report[name]['detail']}")
    if as_json:
        typer.echo(json.dumps(report))
    if not all(each["ok"] for each in report.values()):
        raise typer.Exit(1)


def _system(_: Engine) -> str:
    system = f"{platform.system()} {platform.machine()}"
    return f"signserve {__version__}, Python {platform.python_version()}, {system}, {usable_cores()} usable cores"


def _runtime(_: Engine) -> str:
    builds = ", ".join(f"{name} {version}" for name, version in installed_builds().items())
    return f"{builds or onnxruntime.__version__}, built with {', '.join(onnxruntime.get_available_providers())}"


def _provider(engine: Engine) -> str:
    try:
        return f"{engine.provider.name}: {engine.provider.reason}"
    except SignserveError:
        engine.provider = Provider(CPU, "the one asked for cannot be had")  # so that the other checks can go on
        raise


def _tracker(engine: Engine) -> str:
    settings = engine.settings
    if settings.extractor == "mediapipe":
        HolisticExtractor().close()
        return "MediaPipe's own runtime, on the CPU"
    provider = engine.provider.name
    files = network_files(settings.cache_dir, settings.networks)
    networks = crop_networks(files, provider, settings.cache_dir)
    pixels = np.zeros((480, 640, 3), np.uint8)
    times = []
    for _ in range(9):
        start = perf_counter()
        run_steps(InputImage(pixels, networks).infer("hand", whole_picture(640, 480)))
        times.append(1000 * (perf_counter() - start))
    return f"a hand takes {statistics.median(times):.1f} ms on {provider}; the networks are in {files['hand'].parent}"


def _models(engine: Engine) -> str:
    models = engine.models
    listed = [f"{each.manifest.name}, {len(each.manifest.glosses)} signs, on {each.provider}" for each in models]
    tagging = f"{tagger.manifest.name}, against gestures" if (tagger := engine.reader.tagger()) else "no tagger"
    return "; ".join([*listed, f"{models.speller.manifest.name}, for spelling", tagging])


def _recognition(engine: Engine) -> str:
    """Each model's own demonstration of a sign, from keypoints to an answer."""
    library = Library(engine.load())
    found = [_recognised(library, model.manifest) for model in engine.models if isinstance(model, SignModel)]
    return "; ".join(filter(None, found)) or "no model has a demonstration to try"


def _recognised(library: Library, manifest: Manifest) -> str | None:
    for gloss in manifest.glosses[:_GLOSSES_TRIED]:
        try:
            shown = library.demonstration(gloss, model=manifest.name)
        except SignserveError as error:
            if error.code != "no_demonstration":
                raise
            continue
        verification = library.verify(shown, gloss, model=manifest.name)
        if not verification.match:
            fault = f"{manifest.name} takes its own demonstration of {gloss!r} for {verification.closest!r}."
            raise SignserveError("wrong_answer", f"{fault} Try --device cpu, or install it again.")
        return f"{manifest.name} knows its demonstration of {gloss!r}"
    return None


def _vocabularies(engine: Engine) -> str:
    settings = engine.settings
    store = VocabularyStore(settings.data_dir, settings.max_examples)
    stored = [(name, each) for name in store.names() for each in store.listing(name).examples]
    examples = [run_steps(store.example(*each)).gloss for each in stored]
    existing = next(folder for folder in (settings.data_dir, *settings.data_dir.parents) if folder.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        message = f"{settings.data_dir} cannot be written ({error.strerror}), so nothing can be taught. Set --data-dir."
        raise SignserveError("cannot_store", message) from error
    return f"{len(store.names())} with {len(examples)} taught examples, in {settings.data_dir}"


_CHECKS: dict[str, Callable[[Engine], str]] = {
    "system": _system,
    "onnxruntime": _runtime,
    "provider": _provider,
    "tracker": _tracker,
    "models": _models,
    "vocabularies": _vocabularies,
    "recognition": _recognition,
}
