"""Training a VLT on fingerspelling."""
