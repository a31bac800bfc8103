"""VLT (Zuo and Mak, CVPR 2022): sentences of signs, by CTC, from pictures or from keypoints."""
