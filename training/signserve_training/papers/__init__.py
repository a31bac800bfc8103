"""What only the papers' recipes use."""
