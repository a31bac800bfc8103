"""For learners: showing a sign, and judging an attempt at it."""
