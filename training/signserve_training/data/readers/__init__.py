"""Data sets as they are distributed, a module for each format. `detect` chooses among them."""
