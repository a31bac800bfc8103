"""Running the server: its processes, logs and metrics."""
