"""Sparse coding, dictionary learning and topic trees."""
