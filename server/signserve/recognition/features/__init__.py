"""Keypoints as each network's input. Training and serving share this arithmetic."""
