"""Users' vocabularies: storing them, teaching them signs, and keeping them loaded."""
