"""Reads fingerspelled words, alone or among signs."""
