"""Finds a task's module, which is imported only when it is needed."""

from importlib import import_module
from types import ModuleType


def runs_of(task: str) -> ModuleType:
    """It has `train_run`, `export_run` and `evaluate_bundle`."""
    return import_module("signserve_training.run." + {"isolated": "signs", "continuous": "sentences"}.get(task, task))
