"""Video and image bytes to timed, upright RGB frames."""
