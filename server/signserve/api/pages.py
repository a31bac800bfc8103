"""The live page and the API's reference. Both are served from here alone, with nothing from a CDN."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

WEB = Path(__file__).parent.parent / "web"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; media-src blob:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def live_page() -> FileResponse:
    return FileResponse(WEB / "index.html", headers=_HEADERS)


@router.get("/docs")
async def reference_page() -> FileResponse:
    return FileResponse(WEB / "docs.html", headers=_HEADERS)
