"""Single signs: the training, calibration, scoring and export of a Siformer."""
