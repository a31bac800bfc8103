"""Inputs that only bundles from the papers' recipes take. Nothing here is imported until one is served."""
