"""Real-time sign recognition. `load`, `signserve.library`, `signserve.client` and `signserve.cluster` are public."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from signserve.library import load

__all__ = ["__version__", "load"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """So that the client, and a command's start, load no runtime."""
    if name != "load":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from signserve.library import load

    return load
