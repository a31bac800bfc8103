"""The routes for choosing and teaching signs. What waits for the disk or a lock runs on a plain thread."""

import threading
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from signserve.api.context import Shared
from signserve.api.guards import KEY, KEY_OR_TOKEN, READS_RECORDINGS, SEES, TEACHES, Caller, KeyFirstRoute
from signserve.api.routes import uploads
from signserve.api.routes.uploads import Upload
from signserve.engine import Work
from signserve.jsontext import load_json
from signserve.option_names import unknown_options
from signserve.schemas import (
    ExampleOptions,
    TaughtExample,
    Vocabulary,
    VocabularyChoice,
    VocabularyList,
)

router = APIRouter(prefix="/vocabularies", tags=["vocabularies"], dependencies=KEY_OR_TOKEN)


@router.get("")
def list_vocabularies(context: Shared, rights: Caller, model: str | None = None) -> VocabularyList:
    return VocabularyList(vocabularies=context.vocabularies_for(rights, context.engine.models.get(model)))


@router.get("/{name}", dependencies=SEES)
async def get_vocabulary(context: Shared, rights: Caller, name: str, model: str | None = None) -> Vocabulary:
    """Its `extends` has only those that the caller sees."""
    found = (await context.vocabulary(context.engine.models.get(model), name)).description
    shipped = context.engine.vocabularies.shipped_names()
    return found.model_copy(update={"extends": [each for each in found.extends if rights.sees(each, shipped)]})


async def _not_too_deep(request: Request, context: Shared) -> None:
    load_json(await request.body(), context.settings.max_json_depth)


async def put_vocabulary(
    context: Shared, rights: Caller, name: str, choice: VocabularyChoice, model: str | None = None
) -> Vocabulary:
    """Creates a vocabulary, or sets which of the model's own signs it has and what it extends. Taught examples stay."""
    engine = context.engine
    await run_in_threadpool(engine.vocabularies.choose, engine.models.get(model), name, choice.glosses, choice.extends)
    return await get_vocabulary(context, rights, name, model)


router.add_api_route(
    "/{name}",
    put_vocabulary,
    methods=["PUT"],
    dependencies=[*KEY, Depends(_not_too_deep)],
    route_class_override=KeyFirstRoute,
)


@router.delete("/{name}", status_code=204, dependencies=KEY)
def delete_vocabulary(context: Shared, name: str) -> None:
    """Deletes a vocabulary, with its examples, unless another extends it."""
    context.engine.vocabularies.delete(name)


@router.post("/{name}/examples", status_code=201, openapi_extra=uploads.OPENAPI, dependencies=TEACHES)
async def teach_example(
    context: Shared,
    rights: Caller,
    request: Request,
    name: str,
    file: Upload,
    options: Annotated[ExampleOptions, Query()],
) -> TaughtExample:
    """Teaches one example of a sign, from a video or keypoint file. Only its keypoints are kept, and only once."""
    reviewed = await context.run(context.engine.review(name, file, options, is_new=False))
    taught = await run_in_threadpool(context.engine.teach, name, reviewed, context.quota_for(rights))
    taught.warnings += unknown_options(request.query_params, options)
    return taught


@router.get("/{name}/examples/{example_id}", dependencies=READS_RECORDINGS)
async def get_example(context: Shared, name: str, example_id: str) -> Response:
    """An example's keypoint file, which can be replayed, or taught again."""
    content = await context.run(Work(context.engine.vocabularies.example_file(name, example_id)))
    return Response(content, media_type="application/json")


@router.delete("/{name}/examples/{example_id}", status_code=204, dependencies=TEACHES)
def forget_example(context: Shared, name: str, example_id: str) -> None:
    context.engine.vocabularies.forget(name, example_id)


@router.get(
    "/{name}/export",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
    dependencies=READS_RECORDINGS,
)
def export_vocabulary(context: Shared, rights: Caller, name: str) -> Response:
    """The vocabulary and its examples, with all that it inherits, as one file."""
    content = context.engine.vocabularies.export(name, rights.readable)
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return Response(content, media_type="application/zip", headers=headers)


@router.post("/{name}/import", status_code=201, openapi_extra=uploads.OPENAPI, dependencies=KEY)
async def import_vocabulary(
    context: Shared, rights: Caller, name: str, file: Upload, model: str | None = None
) -> Vocabulary:
    """Creates a vocabulary from an exported file. It never replaces one."""
    context.engine.models.get(model)  # an unknown one is refused before anything is written
    abandoned = threading.Event()
    try:
        async with context.imports.turn():
            await run_in_threadpool(context.engine.vocabularies.restore, name, file, abandoned)
    finally:
        abandoned.set()
    return await get_vocabulary(context, rights, name, model)
