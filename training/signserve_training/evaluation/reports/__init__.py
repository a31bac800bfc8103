"""Scores as figures, sentences, tables and pages."""
