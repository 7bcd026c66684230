"""Matrices that are read block by block: Dask arrays, and memory maps that outgrow memory."""
