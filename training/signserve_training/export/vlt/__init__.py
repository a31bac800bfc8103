"""A VLT's bundle, for sentences or for spelling."""
