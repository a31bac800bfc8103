"""From a file or a stream's frames to the signer's keypoints."""
