"""Runs inside Ray Serve's proxy as it starts, named by RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH."""

from functools import partialmethod

import uvicorn


def disable_compression() -> None:
    """Browsers offer to deflate every message, which spends the proxy's one core on JPEGs that do not shrink.

    Ray has no option for it, and uvicorn agrees to it before any middleware runs. So this changes uvicorn's default.
    """
    init = partialmethod(uvicorn.Config.__init__, ws_per_message_deflate=False)
    uvicorn.Config.__init__ = init  # type: ignore[method-assign, assignment]
