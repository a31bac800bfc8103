"""The routes that describe the server."""

from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from signserve import __version__
from signserve.api.context import Context, Shared
from signserve.api.guards import KEY, Caller
from signserve.api.rights import Rights
from signserve.errors import restarting
from signserve.recognition.model import Model
from signserve.recognition.sign_model import SignModel
from signserve.recognition.speller import Speller
from signserve.schemas import ModelDetail, ModelList, ModelSummary

router = APIRouter(tags=["server"])


@router.get("/models")
def list_models(context: Shared, rights: Caller) -> ModelList:
    models = context.engine.models
    return ModelList(
        models=[_summary(context, rights, model) for model in models], speller=_summary(context, rights, models.speller)
    )


@router.get("/models/{name}")
def get_model(context: Shared, rights: Caller, name: str) -> ModelDetail:
    """One model, or the speller, with its glosses and its card."""
    models = context.engine.models
    is_speller = name == models.speller.manifest.name and all(name != each.manifest.name for each in models)
    model = models.speller if is_speller else models.get(name)
    details = model.manifest.model_dump(include={"glosses", "licence", "scores"})
    signs = model.manifest.words() if isinstance(model, SignModel) else []
    details["synonyms"] = [words for words in signs if len(words) > 1]
    return ModelDetail(**_summary(context, rights, model).model_dump(), **details, card=model.bundle.card)


@router.get("/healthz")
@router.head("/healthz", include_in_schema=False)
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok", "version": __version__}


@router.get("/readyz")
@router.head("/readyz", include_in_schema=False)
async def readiness(context: Shared) -> dict[str, str]:
    """The networks are loaded, as they are before the port opens, and the server is not stopping."""
    if context.draining.is_set():
        raise restarting()
    return {"status": "ready"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}, dependencies=KEY)
def metrics(context: Shared) -> Response:
    """Prometheus series."""
    return Response(context.exporter.exposition(), media_type=CONTENT_TYPE_LATEST)


def _summary(context: Context, rights: Rights, model: Model[Any] | Speller) -> ModelSummary:
    vocabularies = [] if isinstance(model, Speller) else context.vocabularies_for(rights, model)
    return ModelSummary(
        **model.manifest.model_dump(include={"name", "task", "input", "language"}),
        provider=model.provider,
        layers=len(model.manifest.layers),
        vocabularies=[vocabulary.name for vocabulary in vocabularies],
    )
