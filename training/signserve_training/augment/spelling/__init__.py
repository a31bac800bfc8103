"""Fingerspelling that is synthesised from real hand shapes."""
