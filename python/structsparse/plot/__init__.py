"""Plots. Each takes Matplotlib axes, or makes them, and returns them."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("structsparse.plot needs Matplotlib: pip install matplotlib") from error

from ._atoms import atoms, topics
from ._cv import cv
from ._groups import groups
from ._path import path
from ._unit_ball import unit_ball

__all__ = ["atoms", "cv", "groups", "path", "topics", "unit_ball"]
