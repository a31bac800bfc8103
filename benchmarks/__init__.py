"""The command behind each published figure. Run one from the checkout: `python -m benchmarks.GROUP.NAME --help`."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
