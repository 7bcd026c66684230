"""Telling Dask's collections from other input, without importing Dask."""

from typing import Any

import numpy as np


def is_dask(values: object) -> bool:
    """Whether it is one of Dask's collections, or wraps one."""
    return hasattr(type(values), "__dask_graph__") and values.__dask_graph__() is not None  # type: ignore[attr-defined]


def check_dask_array(X: Any) -> None:
    if not type(X).__module__.startswith("dask.array"):
        raise TypeError(
            f"X is a lazy {type(X).__name__}, but must be a Dask array: pass "
            f"X.to_dask_array(lengths=True) for a DataFrame, or X.data for xarray"
        )
    if np.isnan(X.shape).any():
        raise ValueError("X has unknown chunk sizes: call X.compute_chunk_sizes() first")
    if X.ndim != 2 or X.size == 0:
        raise ValueError(f"X must be a matrix with rows and columns, not of shape {X.shape}")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}")


def computed(*values: Any) -> tuple[Any, ...]:
    """The values, with those that are lazy computed together. For vectors, never for X."""
    if not any(map(is_dask, values)):
        return values
    from dask.base import compute

    return tuple(compute(*values, traverse=False))
