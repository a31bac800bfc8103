"""Keypoints as other programs write them."""
