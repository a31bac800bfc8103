"""The `signserve` command."""

import io
import os
import sys


def main() -> None:
    # numpy's products here are tiny and run side by side; a pool of BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from signserve.cli.app import app
    from signserve.errors import SignserveError

    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name or a gloss may be beyond the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except SignserveError as error:
        sys.exit(f"signserve: {error}")
    except OSError as error:
        sys.exit(f"signserve: {error.filename}: {error.strerror}." if error.filename else f"signserve: {error}.")
