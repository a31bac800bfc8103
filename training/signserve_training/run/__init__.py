"""A training run: its driver, loop, checkpoints and report."""
