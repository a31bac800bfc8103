"""Runs a `signserve` command as a user would, and says what it cost."""

import os
import subprocess
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    peak_mb: float


def signserve(*arguments: object) -> Cost:
    """Linux counts this process's own peak memory in the command's, so call it from a small one for that figure."""
    command = [sys.executable, "-m", "signserve", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"This failed: {' '.join(command)}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
