"""Readers that turn data sets, as they are distributed, into labelled keypoint tracks."""
