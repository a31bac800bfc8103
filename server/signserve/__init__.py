"""Real-time sign recognition. The command line, the routes and the stored formats are public; modules are not."""

__version__ = "0.1.0"
