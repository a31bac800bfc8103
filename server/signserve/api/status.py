"""The routes that describe the server."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from signserve.api.access import KEY, KEY_OR_TOKEN
from signserve.api.context import RESTARTING, Shared
from signserve.schemas import ModelDetail, ModelList

router = APIRouter(tags=["server"])


@router.get("/models", dependencies=KEY_OR_TOKEN)
def list_models(context: Shared) -> ModelList:
    catalogue = context.engine.catalogue
    return ModelList(models=[catalogue.summary(model) for model in catalogue.models.values()])


@router.get("/models/{name}", dependencies=KEY_OR_TOKEN)
def get_model(context: Shared, name: str) -> ModelDetail:
    """One model, with its glosses and its card."""
    model = context.engine.catalogue.any_model(name)
    details = model.manifest.model_dump(include={"glosses", "licence", "scores"})
    return ModelDetail(**context.engine.catalogue.summary(model).model_dump(), **details, card=model.bundle.card)


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(context: Shared) -> dict[str, str]:
    """The networks are loaded, as they are before the port opens, and the server is not stopping."""
    if context.draining:
        raise RESTARTING
    return {"status": "ready"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}, dependencies=KEY)
def metrics(context: Shared) -> Response:
    """Prometheus series."""
    content = context.bookkeeper.exposition() if context.bookkeeper else generate_latest(context.metrics.registry)
    return Response(content, media_type=CONTENT_TYPE_LATEST)
