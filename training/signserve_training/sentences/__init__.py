"""Sentences of signs: their data sets, and the training, scoring and export of a VLT."""
