"""From keypoints to glosses: bundles, early exits, vocabularies, and cutting a stream into signs."""
