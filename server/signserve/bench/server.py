"""A server to measure, in a process of its own."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from signserve.errors import SignserveError


@contextmanager
def own_server(
    *flags: str, module: str = "signserve", environment: Mapping[str, str] | None = None
) -> Iterator[tuple[str, int]]:
    """Its address and its process id. It has a new data folder, unless `flags` name one, and logs only warnings."""
    with tempfile.TemporaryDirectory() as data:
        command = [sys.executable, "-m", module, "serve", "--host=127.0.0.1", "--port=0", "--log-level=warning"]
        command += [f"--data-dir={data}", *flags]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
            try:
                last = ""
                for last in server.stderr or ():
                    if last.startswith("Open "):
                        yield last.split()[1], server.pid
                        return
                raise SignserveError("offline", f"The server did not start. {last.strip()}")
            finally:
                server.terminate()
