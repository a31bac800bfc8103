"""What training either model needs: recipes, the loop, checkpoints, keypoint extraction and bundle files."""
