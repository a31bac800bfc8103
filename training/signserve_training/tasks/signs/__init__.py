"""Training a Siformer on single signs."""
