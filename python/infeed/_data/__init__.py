"""Data sets: opening them, and making others from them."""
