"""One set of cells, completed at any alphas by the core."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._labels import number_labels
from .._typing import Floats, Integers
from .cells import Cells

#: `alpha=None` is this share of the spectral norm that the ratings would have if they were noise.
DEFAULT_ALPHA_SHARE = 1 / 3


@dataclass(frozen=True)
class Settings:
    tol: float
    max_rounds: int
    max_rank: int
    #: 0 for no mean and no offsets.
    shrinkage: float
    seed: int


@dataclass(frozen=True)
class Model:
    mean: float
    row_offsets: Floats
    column_offsets: Floats
    row_factors: Floats
    singular_values: Floats
    column_factors: Floats

    def predict(self, rows: Integers, columns: Integers) -> Floats:
        """A position of −1 is unknown."""
        left, right = self.row_factors, self.column_factors
        if len(rows) <= min(len(left), len(right)):
            left = left[rows] * self.singular_values
            products = _core.products_at(
                left, right, np.where(rows < 0, -1, np.arange(len(rows))), columns
            )
        elif len(left) < len(right):
            products = _core.products_at(left * self.singular_values, right, rows, columns)
        else:
            products = _core.products_at(left, right * self.singular_values, rows, columns)
        offsets = self.row_offsets[rows] * (rows >= 0)
        offsets += self.column_offsets[columns] * (columns >= 0)
        return self.mean + offsets + products


class Solver:
    """The core sees only the rows and columns that have cells, with the longer side as its rows."""

    def __init__(self, cells: Cells, settings: Settings) -> None:
        if cells.values.size == 0:
            raise ValueError("X has no observed value")
        self._shape = len(cells.row_ids), len(cells.column_ids)
        (self._rows, rows), (self._columns, columns) = map(
            number_labels, (cells.rows, cells.columns)
        )
        used = Cells(
            cells.row_ids[self._rows], cells.column_ids[self._columns], rows, columns, cells.values
        )
        self._cells_per_line = cells.values.size / (len(self._rows) + len(self._columns))
        self._is_transposed = len(self._columns) > len(self._rows)
        self.core = _core.Completion(
            used.native(self._is_transposed),
            settings.tol,
            settings.max_rounds,
            settings.max_rank,
            settings.shrinkage,
            settings.seed,
        )

    def alpha_max(self) -> float:
        return self.core.spectral_norm(False) or 1.0

    def default_alpha(self) -> float:
        # With no more cells than rows and columns, not even a rank of one can be learnt.
        share = min(max(DEFAULT_ALPHA_SHARE, 1 / self._cells_per_line), 1.0)
        return share * self.core.spectral_norm(True) or 1.0

    def model(self) -> Model:
        mean, row_offsets, column_offsets, left, values, right = self.core.result()
        if self._is_transposed:
            row_offsets, column_offsets, left, right = column_offsets, row_offsets, right, left
        signs = np.sign(right[np.abs(right).argmax(axis=0), np.arange(len(values))])
        return Model(
            mean,
            _spread(row_offsets, self._rows, self._shape[0]),
            _spread(column_offsets, self._columns, self._shape[1]),
            _spread(left * signs, self._rows, self._shape[0]),
            values,
            _spread(right * signs, self._columns, self._shape[1]),
        )


def _spread(values: Floats, positions: NDArray[Any], size: int) -> Floats:
    if len(values) == size:
        return values
    spread = np.zeros((size, *values.shape[1:]))
    spread[positions] = values
    return spread
