"""Training a speller: a VLT on words that are synthesised from real hand shapes."""
