"""Sentences of signs: the training, scoring and export of a VLT."""
