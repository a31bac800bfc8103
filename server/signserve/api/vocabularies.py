"""The routes for choosing and teaching signs. Those that are not `async` run on a thread, as they touch the disk."""

from fastapi import APIRouter, Depends, Request, Response

from signserve.api import uploads
from signserve.api.access import KEY, KEY_OR_TOKEN
from signserve.api.context import Shared
from signserve.api.uploads import Upload
from signserve.jsontext import check_shape
from signserve.recognition.vocabularies import clean_gloss
from signserve.runtime.steps import Steps
from signserve.schemas import GlossChoice, TaughtExample, Vocabulary, VocabularyList
from signserve.service.stopwatch import Stopwatch

router = APIRouter(prefix="/vocabularies", tags=["vocabularies"], dependencies=KEY_OR_TOKEN)


@router.get("")
def list_vocabularies(context: Shared, model: str | None = None) -> VocabularyList:
    catalogue = context.engine.catalogue
    return VocabularyList(vocabularies=catalogue.vocabularies(catalogue.any_model(model)))


@router.get("/{name}")
def get_vocabulary(context: Shared, name: str, model: str | None = None) -> Vocabulary:
    catalogue = context.engine.catalogue
    return catalogue.vocabulary(catalogue.any_model(model), name)


async def _not_too_deep(request: Request, context: Shared) -> None:
    check_shape(await request.body(), context.settings.max_json_depth)


@router.put("/{name}", dependencies=[*KEY, Depends(_not_too_deep)])
def put_vocabulary(context: Shared, name: str, choice: GlossChoice, model: str | None = None) -> Vocabulary:
    """Creates a vocabulary, or sets which of the model's own signs it has. Taught examples stay."""
    catalogue = context.engine.catalogue
    catalogue.choose_glosses(catalogue.any_model(model), name, choice.glosses)
    return get_vocabulary(context, name, model)


@router.delete("/{name}", status_code=204, dependencies=KEY)
def delete_vocabulary(context: Shared, name: str) -> None:
    """Deletes a vocabulary, with its examples."""
    context.engine.catalogue.delete(name)


@router.post("/{name}/examples", status_code=201, openapi_extra=uploads.OPENAPI, dependencies=KEY)
async def teach_example(
    context: Shared, name: str, gloss: str, file: Upload, mirrored: bool = False, model: str | None = None
) -> TaughtExample:
    """Teaches one example of a sign, from a video or keypoint file. Only its keypoints are kept."""
    catalogue = context.engine.catalogue

    def teach() -> Steps[TaughtExample]:
        recogniser, text = catalogue.model(model), clean_gloss(gloss)
        catalogue.vocabulary(recogniser, catalogue.writable(name))  # fails now rather than after tracking
        track = yield from context.engine.reader.reading(file, mirrored, Stopwatch())
        return catalogue.teach(recogniser, name, text, track)

    return await context.for_clip(teach())


@router.delete("/{name}/examples/{example_id}", status_code=204, dependencies=KEY)
def forget_example(context: Shared, name: str, example_id: str) -> None:
    context.engine.catalogue.forget(name, example_id)


@router.get(
    "/{name}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}}, dependencies=KEY
)
def export_vocabulary(context: Shared, name: str) -> Response:
    """The vocabulary and its examples, as one file."""
    content = context.engine.catalogue.export(name)
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return Response(content, media_type="application/zip", headers=headers)


@router.post("/{name}/import", status_code=201, openapi_extra=uploads.OPENAPI, dependencies=KEY)
def import_vocabulary(context: Shared, name: str, file: Upload, model: str | None = None) -> Vocabulary:
    """Creates a vocabulary from an exported file. It never replaces one."""
    context.engine.catalogue.any_model(model)
    context.engine.catalogue.restore(name, file)
    return get_vocabulary(context, name, model)
