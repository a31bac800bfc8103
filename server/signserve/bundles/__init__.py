"""Models on disk: manifests, network files, and the rules for older formats."""
