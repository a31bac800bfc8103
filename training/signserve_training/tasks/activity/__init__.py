"""Training a VLT to tag what the hands are doing."""
