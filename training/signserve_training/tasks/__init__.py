"""How each kind of model is trained: its batches, losses and optimisers."""
