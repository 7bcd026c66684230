"""What must hold of a matrix before SciPy or scikit-learn reads it.

SciPy trusts a sparse matrix's index arrays, and reads or writes out of bounds if they are wrong.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ._lazy import is_dask
from ._limits import check_memory, check_shape


def check_sound(name: str, X: Any) -> None:
    """Refuses a lazy matrix, a shape beyond the limits, and sparse arrays that contradict it."""
    if is_dask(X):
        raise TypeError(
            f"{name} is lazy, but only the linear models, sparse_encode and DictionaryLearning run "
            f"on Dask, and only for X. If it fits in memory, pass {name}.compute()"
        )
    check_shape(name, getattr(X, "shape", ()))
    if sparse.issparse(X):
        _check_arrays(name, X)


def _check_arrays(name: str, X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(f"{name} must be 2D, but is sparse with shape {X.shape}")
    if not _arrays_agree(X):
        raise ValueError(f"{name} is a broken sparse matrix: its arrays do not fit its shape")


def check_unmasked(X: Any) -> None:
    if np.ma.is_masked(X):
        raise ValueError("X has masked values: fill or impute them")


def to_dense(name: str, X: Any) -> Any:
    """A sparse matrix as an array. Anything else is returned as it is."""
    check_sound(name, X)
    if not hasattr(X, "toarray"):
        return X
    check_memory(f"{name} as a dense array", *X.shape)
    return X.toarray()


def _arrays_agree(X: Any) -> bool:
    if X.format == "coo":
        return (
            X.row.shape == X.col.shape == X.data.shape
            and _are_below(X.row, X.shape[0])
            and _are_below(X.col, X.shape[1])
        )
    if X.format == "lil":
        return (
            len(X.rows) == X.shape[0]
            and list(map(len, X.rows)) == list(map(len, X.data))
            and _are_below(np.array([j for row in X.rows for j in row], np.intp), X.shape[1])
        )
    if X.format == "dia":
        return bool(X.data.ndim == 2 and X.offsets.shape == X.data.shape[:1])
    return bool(X.format == "dok" or _compressed_arrays_agree(X))


def _compressed_arrays_agree(X: Any) -> bool:
    height, width = getattr(X, "blocksize", (1, 1))
    lines, length = (
        X.shape[::-1] if X.format == "csc" else (X.shape[0] // height, X.shape[1] // width)
    )
    starts = X.indptr
    return bool(
        starts.shape == (lines + 1,)
        and starts.dtype.kind in "iu"
        and starts[0] == 0
        and (starts[1:] >= starts[:-1]).all()
        and X.data.ndim == (3 if X.format == "bsr" else 1)
        and starts[-1] <= min(len(X.indices), len(X.data))
        and _are_below(X.indices[: starts[-1]], length)
    )


def _are_below(indices: Any, end: int) -> bool:
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        return False
    return bool(indices.size == 0 or (indices.min() >= 0 and indices.max() < end))
