"""Random changes to training signs. Each takes a whole batch, (signs, frames, 52, 2)."""
