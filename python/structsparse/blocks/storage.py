"""Choosing between reading a matrix whole and reading it in blocks."""

import os

import numpy as np

from .. import _core
from .._lazy import is_dask
from .._limits import MEMORY_BYTES, check_shape
from .._matrix import is_mapped, make_storage
from .._typing import MatrixLike
from .grid import Grid
from .matrix import BlockedMatrix

#: The columns that a fit may gather from a Dask array. With their copies, they take about 1 GB.
MOST_GATHERED_BYTES = 400e6
#: Where Gram matrices can travel instead, a quarter of X is gathered at most, or else this much.
LEAST_GATHERED_BYTES = 32e6
#: What the solver's own vectors take of that room.
BYTES_PER_ROW = 200


def open_matrix(X: MatrixLike) -> _core.Storage:
    """The core's view of a checked matrix, which may be a Dask array."""
    rows, columns = X.shape
    size = 8.0 * rows * columns
    if is_dask(X):
        from .cluster import grid_of

        check_shape("X", X.shape)
        most = _gather_limit(MOST_GATHERED_BYTES)
        preferred = min(most - BYTES_PER_ROW * rows, max(size / 4, LEAST_GATHERED_BYTES))
        preferred = max(preferred, 0)
        return _core.blocked_storage(BlockedMatrix(grid_of(X)), rows, columns, preferred, most)
    if is_mapped(X) and size > (most := _gather_limit(MEMORY_BYTES / 4)):
        return _core.blocked_storage(BlockedMatrix(Grid.of_array(X)), rows, columns, most, most)
    return make_storage(X)


def _gather_limit(default: float) -> float:
    text = os.environ.get("STRUCTSPARSE_GATHER_MB", "")
    try:
        limit = 1e6 * float(text) if text else default
    except ValueError:
        limit = np.nan
    if not limit >= 0:
        raise ValueError(f"STRUCTSPARSE_GATHER_MB must be a number of at least 0, not {text!r}")
    return limit
