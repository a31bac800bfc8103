"""VLT (Zuo and Mak, CVPR 2022): sentences of signs, by CTC, from pictures or from keypoints."""

from signserve_models.vlt.config import VltConfig
from signserve_models.vlt.model import Vlt

__all__ = ["Vlt", "VltConfig"]
