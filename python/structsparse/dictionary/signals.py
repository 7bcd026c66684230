"""A user's signals and mask, checked, and handed to the core a few at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, validate_data

from .. import _core
from .._labels import check_row_order
from .._lazy import is_dask
from .._limits import MAX_VALUE, check_scale
from .._matrix import check_matrix, is_sparse, unwrap_table
from .._soundness import check_sound, to_dense
from .._typing import Floats, Integers, MatrixLike

if TYPE_CHECKING:
    from .coding import Coder
    from .learner import Batch, Schedule

#: Signals that must be converted, or made dense, go to the core in blocks of this many numbers.
BLOCK_NUMBERS = 2**22


@dataclass(frozen=True)
class Signals:
    """An array or a CSR matrix, with one signal in each row. NaN is left for the core to find."""

    X: MatrixLike
    mask: NDArray[np.bool_] | None = None

    @classmethod
    def check(
        cls, X: MatrixLike, mask: Any = None, estimator: Any = None, *, fitting: bool = False
    ) -> "Signals":
        if is_dask(X):
            from .spread import SpreadSignals

            return SpreadSignals.of(check_matrix(X, estimator, fitting=fitting, streams=True), mask)
        if is_dask(mask):
            raise TypeError("mask is a Dask array, but X is not: make both lazy, or neither")
        check_sound("X", X)
        check_row_order(X, mask=mask if hasattr(mask, "columns") else None)
        if np.ma.is_masked(X):
            raise ValueError(
                "X has masked values: pass mask=~X.mask, which is True where observed, with X.data"
            )
        options = {"accept_sparse": "csr", "dtype": "numeric", "ensure_all_finite": False}
        if (values := unwrap_table(X, estimator, fitting)) is not None:
            X = values
        elif estimator is not None:
            X = validate_data(estimator, X, reset=fitting, **options)
        elif not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype == float):
            X = check_array(X, input_name="X", **options)
        if is_sparse(X) and not X.has_canonical_format:
            X = X.astype(float, copy=True)
            X.sum_duplicates()
        signals = cls(X, None if mask is None else check_mask(mask, X.shape))
        if not 1 / MAX_VALUE <= signals.take(slice(8))._largest() <= MAX_VALUE:
            check_scale("X", max(block._largest() for _, block in signals.blocks()), MAX_VALUE)
        return signals

    def _largest(self) -> float:
        sizes = np.abs(self.X.data if is_sparse(self.X) and self.mask is None else self.dense())
        return float(sizes.max(initial=0, where=sizes < np.inf))

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def take(self, rows: Integers | slice) -> "Signals":
        X = self.X
        is_plain = (
            type(X) is np.ndarray and X.dtype == float and X.flags.c_contiguous and X.flags.aligned
        )
        taken = _core.take_rows(X, rows) if is_plain and not isinstance(rows, slice) else X[rows]
        return Signals(taken, None if self.mask is None else self.mask[rows])

    def dense(self) -> NDArray[np.float64]:
        """With zeros where hidden."""
        values = np.asarray(self.X.toarray() if is_sparse(self.X) else self.X, float)
        return values if self.mask is None else np.where(self.mask, values, 0.0)

    def filled(self, filler: Any = 0.0) -> NDArray[np.float64]:
        """Dense and finite, with `filler` where hidden."""
        values = self.dense()
        check_finite(values)
        return values if self.mask is None else np.where(self.mask, values, filler)

    def blocks(self, multiple: int = 1) -> Iterator[tuple[slice, "Signals"]]:
        """Runs of rows, whose count is a multiple of `multiple`."""
        is_compressed = is_sparse(self.X) and self.mask is None
        width = 1 + self.X.nnz // len(self) if is_compressed else self.X.shape[1]
        size = max(BLOCK_NUMBERS // width // multiple, 1 + 256 // multiple) * multiple
        for first in range(0, len(self), size):
            rows = slice(first, first + size)
            yield rows, self if size >= len(self) else self.take(rows)

    def whole(self) -> "Batch":
        return self

    def batches(self, schedule: "Schedule", rng: np.random.Generator | None) -> Iterator["Batch"]:
        """One pass for a learner, shuffled if there is an `rng`."""
        order = np.arange(len(self)) if rng is None else rng.permutation(len(self))
        while order.size:
            size = schedule.next_size()
            # The last two batches are even, so that neither is tiny.
            size = -(-order.size // 2) if size < order.size < 2 * size else size
            yield self.take(order[:size])
            order = order[size:]

    def encode(self, coder: "Coder", atoms: Floats, as_sparse: bool) -> Any:
        return coder.encode(self, atoms, as_sparse)

    def objective(self, coder: "Coder", atoms: Floats) -> float:
        """Summed over the signals, at their best codes."""
        return sum(coder.objective(block.native(), atoms) for _, block in self.blocks())

    def native(self) -> _core.Signals:
        X = self.X
        if is_sparse(X) and self.mask is None:
            return _core.Signals(X.indptr, X.indices, X.data, X.shape[1])
        return _core.Signals(
            np.require(X.toarray() if is_sparse(X) else X, float, ["C", "A"]), self.mask
        )


def check_mask(mask: Any, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    flags = np.asarray(to_dense("mask", mask))
    if flags.dtype != bool:
        is_binary = (
            flags.dtype.kind in "iufO" and ((flags == 0) | (flags == 1) | (flags == 255)).all()
        )
        if not is_binary:
            raise ValueError("mask must be True (or 1) where observed, and False (or 0) elsewhere")
        flags = flags != 0
    if flags.shape not in (shape, shape[1:]):
        raise ValueError(f"mask has shape {flags.shape}, but must have shape {shape}")
    return np.broadcast_to(flags, shape)


def check_finite(values: NDArray[Any]) -> None:
    if not np.isfinite(values).all():
        raise ValueError(
            "Input X contains NaN or infinity. For missing entries, give a mask that hides them"
        )
