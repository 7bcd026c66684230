"""The work on one block of a matrix, which runs wherever the block is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import assert_all_finite

from .._matrix import is_sparse, make_storage
from .._soundness import check_sound, check_unmasked
from .._typing import Floats, Integers, Reading


def check_block(block: Any, shape: tuple[int, int] | None = None) -> Any:
    """A block of a user's Dask array, as an array or as a CSR or CSC matrix of floats."""
    if not (isinstance(block, np.ndarray) or is_sparse(block)):
        kind = f"{type(block).__module__}.{type(block).__name__}"
        raise TypeError(f"The blocks of X must be NumPy arrays or SciPy sparse ones, not {kind}")
    if shape is not None and block.shape != shape:
        raise ValueError(f"A block of X has shape {block.shape}, but X.chunks promises {shape}")
    if block.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, but a block holds {block.dtype}")
    check_unmasked(block)
    if not is_sparse(block):
        return np.asarray(block, float if block.itemsize > 8 else None)
    check_sound("A block of X", block)
    block = block if block.format in ("csr", "csc") else block.tocsr()
    return block if block.dtype in (float, np.float32) else block.astype(float)


@dataclass(frozen=True)
class Moments:
    """Of each column, over some rows."""

    weight: float
    means: Floats
    variances: Floats
    #: False where a sparse block leaves entries out, or has too small a mean to need it.
    is_centered: Any
    #: Entries stored, in all the rows of the blocks.
    counts: Any
    has_sparse_block: bool


def moments(block: Any, rows: Integers | None, weights: Floats | float, is_first: bool) -> Moments:
    """`weights` is one number if they are all the same. There may be no rows.

    The first pass also checks the rows that the core skips.
    """
    storage, (height, width) = make_storage(block), block.shape
    weights = np.broadcast_to(weights, height if rows is None else len(rows))
    if is_first and rows is not None:
        assert_all_finite(block, input_name="X")
    total = float(weights.sum())
    means, variances, centers = (
        storage.moments(rows, weights / total) if total > 0 else np.zeros((3, width))
    )
    if not is_sparse(block):
        return Moments(total, means, variances, True, np.full(width, height), False)
    stored = block.indices[: block.indptr[-1]]
    counts = np.bincount(stored, None, width) if block.format == "csr" else np.diff(block.indptr)
    return Moments(total, means, variances, (centers != 0) | (total == 0), counts, True)


@np.errstate(invalid="ignore", over="ignore")  # the core reports a column that is not finite
def merge_moments(*parts: Moments) -> Moments:
    """Sums about one part's means lose few digits, and are zero for a constant column."""
    weights = np.array([part.weight for part in parts])
    shares = weights / (weights.sum() or 1)
    origin = parts[weights.argmax()].means
    shifts = np.array([part.means - origin for part in parts]) * (shares > 0)[:, None]
    shift = shares @ shifts
    return Moments(
        float(weights.sum()),
        origin + shift,
        shares @ ([part.variances for part in parts] + (shifts - shift) ** 2),
        np.all([np.broadcast_to(part.is_centered, len(origin)) for part in parts], axis=0),
        np.sum([part.counts for part in parts], axis=0, dtype=np.intp),
        any(part.has_sparse_block for part in parts),
    )


def multiply(block: Any, coefficients: Floats, reading: Reading) -> Floats:
    return make_storage(block).multiply(coefficients, reading)


def correlate(block: Any, vectors: Floats, reading: Reading) -> Floats:
    return make_storage(block).correlate(vectors, reading)


def gram(block: Any, reading: Reading, weights: Floats, targets: Floats) -> Floats:
    return make_storage(block).gram(reading, weights, targets)


def gather(block: Any, reading: Reading, features: Integers, as_sparse: bool) -> Any:
    """The standardised columns, in Fortran order or as CSC."""
    rows, centers, scales = reading
    if is_sparse(block):
        columns = sparse.csc_array(take_rows(block[:, features], rows), dtype=float)
        columns.sum_duplicates()
        counts = np.diff(columns.indptr)
        if centers.size:
            columns.data -= np.repeat(centers[features], counts)
        if scales.size:
            columns.data *= np.repeat(scales[features], counts)
        return columns
    dense = make_storage(block).gather(reading, features).T
    return sparse.csc_array(dense) if as_sparse else dense


def take_rows(block: Any, rows: Integers | None) -> Any:
    return block if rows is None else block[rows]


def join_columns(*blocks: Any) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(is_sparse, blocks)):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.concatenate(blocks, axis=1)
