"""Real-time sign recognition. Of the Python modules, `signserve.client` and `signserve.cluster` are public."""

__version__ = "0.1.0"
