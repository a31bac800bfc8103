"""Lists what is public, a line for each name.

At a release, run `python -m tests.stored.surface > tests/stored/released.txt`.
"""

import inspect
import json
import re
from dataclasses import replace
from pathlib import Path

import typer
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel, TypeAdapter

import signserve
from signserve import client, cluster, library
from signserve.cli.app import app
from signserve.protocol import Rate
from signserve.service.settings import Settings
from signserve_training.core.recipe import RECIPES, Recipe, SentenceRecipe
from tests import made_up
from tests.servers import keypoint_file, keypoints_message, run, serve

STREAM_OPTIONS = ["model", "vocabulary", "top_k", "mirrored", "min_confidence", "early_exit", "keypoints"]


def schema_names(schema, components, path):
    """The fields of a JSON schema at any depth, and the values that each may be chosen from."""
    if "$ref" in schema:
        schema = components[schema["$ref"].rsplit("/", 1)[1]]
    for value in schema.get("enum", ()):
        yield f"{path}={value}"
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from schema_names(field, components, f"{path}.{name}")
    for part in (*schema.get("anyOf", ()), *schema.get("allOf", ()), *filter(None, [schema.get("items")])):
        yield from schema_names(part, components, path)


def routes(server):
    document = server.http.get("/openapi.json").json()
    components = document["components"]["schemas"]
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            yield route
            for option in operation.get("parameters", ()):
                yield f"{route} option {option['name']} ({'required' if option['required'] else 'optional'})"
                yield from schema_names(option["schema"], components, f"{route} option {option['name']}")
            bodies = {"request": operation.get("requestBody", {}), **operation["responses"]}
            for status, body in bodies.items():
                for media_type, content in body.get("content", {}).items() if status[0] not in "45" else ():
                    yield f"{route} {status} {media_type}"
                    yield from schema_names(content.get("schema", {}), components, f"{route} {status} body")
    yield from (f"route GET {path}" for path in ("/", "/docs") if server.http.get(path).is_success)
    for name in server.http.get("/nowhere").json()["error"]:
        yield f"error field {name}"


def stream(server):
    for option in STREAM_OPTIONS:
        with server.stream(f"{option}=nonsense") as refused:
            if refused.first["type"] == "error":
                yield f"stream option {option}"
    nobody = [replace(frame, points=frame.points * float("nan")) for frame in made_up.signing(("rest", 3500))[50:]]
    with server.stream("min_confidence=0&keypoints=true") as session:
        session.socket.send('{"type": "keepalive"}')
        session.play(map(keypoints_message, made_up.track().frames() + nobody))
        session.ask("{")
        session.socket.send('{"type": "close"}')
        yield f"stream close code {session.close_code()}"
    yield from (f"stream message rate.{field}" for field in Rate.model_fields)  # only a busy server sends one
    yield from (f"stream message {message['type']}.{field}" for message in session.messages for field in message)


def metrics(server):
    server.predict(keypoint_file(made_up.track())).raise_for_status()
    for family in text_string_to_metric_families(server.http.get("/metrics").text):
        if family.name.startswith("signserve_") and not family.name.endswith("_created"):
            yield f"metric {family.name} {family.type}"
            yield from (f"metric {family.name} label {label}" for sample in family.samples for label in sample.labels)


def models(server):
    for model in server.http.get("/models").json()["models"]:
        yield from (f"model {model['name']} vocabulary {name}" for name in model["vocabularies"])


def javascript(server):
    source = "\n".join(server.http.get(f"/web/{name}.js").text for name in ("client", "mediapipe"))
    for name in re.findall(r"^export (?:async )?(?:class|function|const) (\w+)", source, re.MULTILINE):
        yield f"javascript {name}"


def commands(command, path):
    yield path
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for number, argument in enumerate(arguments, 1):
        yield f"{path} argument {number} {argument.name}"
    for option in (each for each in command.params if each not in arguments):
        for flag in option.opts:
            yield f"{path} {flag}"
            yield from schema_names(TypeAdapter(option.type_descriptor.annotation).json_schema(), {}, f"{path} {flag}")
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{path} {name}")


def signature(function, path):
    yield path
    for number, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            (options,) = parameter.annotation.__args__
            yield from (f"{path}({option}=)" for option in options.__annotations__)
        else:
            yield f"{path}({name}=)" if parameter.kind is parameter.KEYWORD_ONLY else f"{path}({number}: {name})"


def python():
    yield from ["python signserve.__version__"] if signserve.__version__ else []
    for module in (client, cluster, library):
        for name in module.__all__:
            value, path = getattr(module, name), f"python {module.__name__}.{name}"
            if inspect.isclass(value) and issubclass(value, BaseModel):
                yield from (f"{path}.{field}" for field in value.model_fields)
                continue
            yield from signature(value, path)
            for method, function in inspect.getmembers(value, inspect.isfunction):
                yield from () if method.startswith("_") else signature(function, f"{path}.{method}")


def recipes():
    yield from (f"recipe {path.stem}" for path in Path(RECIPES).glob("*.toml"))
    for task, recipe in (("isolated", Recipe), ("continuous", SentenceRecipe)):
        schema = recipe.model_json_schema()
        yield from schema_names(schema, schema["$defs"], f"recipe option {task}")


def surface(server):
    return {
        *(name for part in (routes, stream, metrics, models, javascript) for name in part(server)),
        *commands(typer.main.get_command(app), "command signserve"),
        *(f"command signserve doctor --json .{check}" for check in json.loads(run("doctor", "--json").stdout)),
        *(f"variable {Settings.model_config['env_prefix']}{name.upper()}" for name in Settings.model_fields),
        *python(),
        *recipes(),
    }


if __name__ == "__main__":
    with serve() as running:
        print(*sorted(surface(running)), sep="\n")
