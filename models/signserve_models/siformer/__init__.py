"""Siformer (Pu, Lim and Chong, ACM MM 2024): single signs from keypoints."""
