"""Finds which of a grammar's phrases was signed."""
