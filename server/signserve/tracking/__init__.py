"""From pictures to keypoints."""
