"""Cuts a stream into single signs, and decides which are captioned."""
