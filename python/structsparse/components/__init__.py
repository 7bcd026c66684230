"""Sparse and structured principal components."""
