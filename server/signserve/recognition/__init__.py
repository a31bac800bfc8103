"""The models' features, networks and scores."""
