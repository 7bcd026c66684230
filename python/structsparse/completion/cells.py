"""Observed cells, from the forms in which users hold them."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import validate_data

from .. import _core
from .._checks import numbers
from .._labels import check_labels, number_labels
from .._limits import check_memory
from .._matrix import is_sparse
from .._soundness import check_sound
from .._typing import Floats, Integers, MatrixLike


@dataclass(frozen=True)
class Cells:
    """`rows` and `columns` are positions among the ids."""

    row_ids: NDArray[Any]
    column_ids: NDArray[Any]
    rows: Integers
    columns: Integers
    values: Floats

    def take(self, chosen: NDArray[Any]) -> "Cells":
        return replace(
            self, rows=self.rows[chosen], columns=self.columns[chosen], values=self.values[chosen]
        )

    def transposed(self) -> "Cells":
        return Cells(self.column_ids, self.row_ids, self.columns, self.rows, self.values)

    def observed(self) -> "Cells":
        """Without the NaN."""
        is_finite = np.isfinite(self.values)
        if is_finite.all():
            return self
        for e in np.flatnonzero(np.isinf(self.values))[:1]:
            raise ValueError(
                f"Input X contains infinity, at {self.name(self.rows[e], self.columns[e])}"
            )
        return self.take(is_finite)

    def name(self, row: int, column: int) -> str:
        return f"row {self.row_ids.item(row)!r}, column {self.column_ids.item(column)!r}"

    def native(self, is_transposed: bool = False) -> _core.Ratings:
        cells = self.transposed() if is_transposed else self
        ratings = _core.Ratings(
            len(cells.row_ids), len(cells.column_ids), cells.rows, cells.columns, cells.values
        )
        repeat = ratings.find_repeat()
        if repeat[0] >= 0:
            where = self.name(*(repeat[::-1] if is_transposed else repeat))
            raise ValueError(f"The cell at {where} is given twice: keep one value, or their mean")
        return ratings


def from_matrix(X: MatrixLike, estimator: Any, *, fitting: bool) -> Cells:
    """A DataFrame's labels are the ids, and otherwise the positions are."""
    check_sound("X", X)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    is_table = hasattr(X, "columns") and hasattr(X, "index")
    if is_table:
        _reject_list_of_ratings(X)
        if X.shape[1] and hasattr(X, "sparse"):
            return _from_sparse_table(X, estimator, fitting)
        check_memory("X as a dense table", *X.shape)
    elif is_sparse(X) and X.format == "bsr" and X.blocksize != (1, 1) and not X.data.all():
        raise ValueError(
            "A sparse X in BSR format pads its blocks with zeros, which look observed: pass CSR"
        )
    checked = validate_data(
        estimator, X, reset=fitting, accept_sparse=True, dtype=float, ensure_all_finite=False
    )
    ids = (
        (np.asarray(X.index), np.asarray(X.columns)) if is_table else map(np.arange, checked.shape)
    )
    if is_sparse(checked):
        # From X itself: a change of dtype adds up repeated entries.
        stored = (X if is_sparse(X) else checked).tocoo(copy=False)
        rows, columns, values = stored.row, stored.col, stored.data.astype(float, copy=False)
    else:
        is_observed = ~np.isnan(checked)
        (rows, columns), values = is_observed.nonzero(), checked[is_observed]
    row_ids, column_ids = ids
    return Cells(row_ids, column_ids, rows, columns, values).observed()


def _from_sparse_table(table: Any, estimator: Any, fitting: bool) -> Cells:
    """As in a sparse matrix, what is not stored is a gap, even if pandas shows it as 0."""
    validate_data(estimator, table, reset=fitting, skip_check_array=True)
    stored = [column.array for _, column in table.items()]
    return Cells(
        np.asarray(table.index),
        np.asarray(table.columns),
        np.concatenate([each.sp_index.to_int_index().indices for each in stored]),
        np.repeat(np.arange(len(stored)), [each.npoints for each in stored]),
        numbers("X", np.concatenate([each.sp_values for each in stored])),
    ).observed()


def _reject_list_of_ratings(table: Any) -> None:
    names = [str(name).lower() for name in table.columns[:5]]
    kinds = "user|customer", "item|movie|film|product|book|song|rating"
    # Two columns are the ids alone, as in fit(table[["user", "item"]], table.rating).
    pattern = {2: "({})[ _]?(id)?", 3: ".*({}).*", 4: ".*({}).*"}.get(len(table.columns))
    if pattern and all(
        any(re.fullmatch(pattern.format(words), name) for name in names) for words in kinds
    ):
        raise ValueError(
            "X looks like a list of ratings, but is read as a matrix of users by items. "
            "Call fit_cells(users, items, ratings)."
        )


def from_columns(rows: ArrayLike, columns: ArrayLike, values: ArrayLike) -> Cells:
    row_ids, row_of = number_labels(check_labels("rows", rows))
    column_ids, column_of = number_labels(check_labels("columns", columns))
    ratings = numbers("values", values)
    if not row_of.shape == column_of.shape == ratings.shape:
        raise ValueError(
            "rows, columns and values must have one entry for each cell, but have the shapes "
            f"{row_of.shape}, {column_of.shape} and {ratings.shape}"
        )
    return Cells(row_ids, column_ids, row_of, column_of, ratings).observed()
