"""The live page and the API's reference. Both are served from here alone, with nothing from a CDN."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

WEB = Path(__file__).parents[2] / "web"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; media-src blob:; worker-src blob:; object-src 'none'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)


class WebFiles(StaticFiles):
    """With the pages' own policy, as the pages are among them."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


@router.get("/")
async def live_page() -> FileResponse:
    return FileResponse(WEB / "index.html", headers=_HEADERS)


@router.get("/docs")
async def reference_page() -> FileResponse:
    return FileResponse(WEB / "docs.html", headers=_HEADERS)
