"""Random changes to training data, and data that is made up."""
