"""Ways to build the structure that the group and tree penalties take."""

from ._builders import balanced_tree, from_edges, from_linkage, grid, windows
from ._gmt import read_gmt

__all__ = ["balanced_tree", "from_edges", "from_linkage", "grid", "read_gmt", "windows"]
