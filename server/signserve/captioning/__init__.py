"""From scores to what a user is told: captions, predictions, hints and subtitles."""
