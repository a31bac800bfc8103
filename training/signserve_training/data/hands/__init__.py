"""Hand shapes for a speller: their joint angles, their depth, and the corpus of them."""
