"""Training a VLT on sentences."""
