"""Load for a running server: cameras or keypoint streams, played in real time."""
