"""Results with a row for each of a Dask array's, which are Dask arrays too."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .._threads import one_core
from .._typing import Floats
from .grid import BLOCK_NUMBERS
from .tasks import check_block, join_columns


def _along_rows(values: Any, X: Any) -> Any:
    """An array with a row for each of X's, cut where X is."""
    return da.asarray(values).rechunk((X.chunks[0], *values.shape[1:]))


def sum_over_columns(
    function: Callable[..., Floats], X: Any, coefficients: Floats, width: int, *by_row: Any
) -> Any:
    """Σ function(block, its coefficients, its parts of `by_row`), each of `width` columns."""
    terms = da.blockwise(
        partial(_term, function, width),
        "ijk",
        X,
        "ij",
        da.from_array(coefficients, (-1, X.chunks[1])).rechunk({0: -1}),
        "tj",
        *(part for values in by_row for part in (_along_rows(values, X), "i")),
        adjust_chunks={"j": 1},
        new_axes={"k": width},
        concatenate=True,
        meta=np.empty((0, 0, 0)),
    )
    return terms[:, 0] if X.numblocks[1] == 1 else terms.sum(axis=1)


def _term(function: Callable[..., Floats], width: int, block: Any, *others: Any) -> Floats:
    if 0 in block.shape:
        return np.zeros((block.shape[0], 1, width))
    with one_core():
        return function(check_block(block), *others).reshape(-1, 1, width)


def map_rows(function: Callable[..., Any], like: Any, *arrays: Any) -> Any:
    """`function` of whole rows of arrays of one shape. `like` is its result for any rows."""
    X = arrays[0]
    if X.numblocks[1] > 1 and max(X.chunks[0]) * X.shape[1] > BLOCK_NUMBERS:
        X = X.rechunk({0: max(BLOCK_NUMBERS // X.shape[1], 1)})
    return da.blockwise(
        partial(_on_rows, function, like[:0]),
        "ik"[: like.ndim],
        *(part for each in arrays for part in (da.asarray(each).rechunk(X.chunks), "ij")),
        new_axes={"k": like.shape[1]} if like.ndim == 2 else {},
        meta=like[:0],
    )


def _on_rows(function: Callable[..., Any], empty: Any, *rows: list[Any]) -> Any:
    if rows[0][0].shape[0] == 0:
        return empty
    with one_core():
        return function(*(join_columns(*map(check_block, blocks)) for blocks in rows))
