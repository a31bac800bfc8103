"""Keypoint tracks and their file formats."""
