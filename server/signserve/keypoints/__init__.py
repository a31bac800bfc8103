"""Keypoint tracks, their file formats, and the features that serving and training share."""
