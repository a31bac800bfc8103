"""Draws a bench's results."""

from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path

from signserve.bench.load import Result
from signserve.errors import SignserveError


def plotter(path: Path, kind: str, most_ms: float) -> Callable[[Sequence[Result]], bytes]:
    """Gives a function that draws the file. Fails now, and not after the measuring, if it cannot be made."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise SignserveError("missing_extra", "--plot needs matplotlib: `pip install matplotlib`.") from error
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.parent.is_dir():
        raise SignserveError("bad_setting", "--plot must name a .png, .svg or .pdf file in a folder that exists.")

    def draw(results: Sequence[Result]) -> bytes:
        figure = Figure((9, 3.4), layout="constrained")
        latency, rate = figure.subplots(1, 2)
        counts = [result.streams for result in results]
        for name in ("p50", "p95", "p99"):
            latency.plot(counts, [getattr(result, f"{name}_ms") for result in results], "o-", label=name)
        latency.axhline(most_ms, color="grey", linestyle=":")
        latency.set(xlabel=kind, ylabel="Frame to ack, ms", ylim=(0, None))
        rate.plot(counts, [result.fps for result in results], "o-", label="Frames a second, each")
        rate.plot(counts, [result.dropped_percent for result in results], "o-", label="Dropped, %")
        rate.set(xlabel=kind, ylim=(-0.5, None))
        for axes in (latency, rate):
            axes.legend(frameon=False)
            axes.spines[["top", "right"]].set_visible(False)
            axes.locator_params("x", integer=True)
        figure.savefig(content := BytesIO(), dpi=110, format=path.suffix[1:].lower())
        return content.getvalue()

    return draw
