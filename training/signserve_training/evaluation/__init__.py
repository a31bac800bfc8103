"""Scores bundles through the server's own code, for their cards and for `signserve evaluate`."""
