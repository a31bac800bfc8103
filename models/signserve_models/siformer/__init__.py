"""Siformer (Pu, Lim and Chong, ACM MM 2024): single signs from keypoints."""

from signserve_models.siformer.config import SiformerConfig
from signserve_models.siformer.model import Siformer

__all__ = ["Siformer", "SiformerConfig"]
