"""Outputs that have rows of their own: tasks, and targets with missing values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator

from .._labels import LabelIndex, check_labels, is_one_label, number_labels
from .._lazy import is_dask
from .._matrix import check_product, is_mapped, is_sparse, multiply
from .._typing import Floats, Integers, MatrixLike

#: The stored numbers of X that meet their tasks' coefficients at once.
BAND_NUMBERS = 2**17


@dataclass(frozen=True)
class Entries:
    """The observed targets, one output after another."""

    starts: Integers
    rows: Integers
    #: In the flattened targets.
    positions: Integers

    @classmethod
    def of_tasks(cls, task_of_row: Integers) -> "Entries":
        rows = np.argsort(task_of_row, kind="stable")
        return cls(np.r_[0, np.bincount(task_of_row).cumsum()], rows, rows)

    @classmethod
    def of_targets(cls, targets: Floats) -> "Entries":
        is_observed = ~np.isnan(targets)
        positions = np.flatnonzero(is_observed)
        return cls(
            np.r_[0, is_observed.sum(axis=1).cumsum()], positions % targets.shape[1], positions
        )

    def outputs(self) -> Integers:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def totals(self, weights: Floats) -> Floats:
        """The weight of each output's rows."""
        return np.bincount(self.outputs(), weights[self.rows], len(self.starts) - 1).astype(float)


def number_tasks(task: object, n_samples: int) -> tuple[NDArray[Any], Integers]:
    return number_labels(_check_length(check_labels("task", task), n_samples))


def find_tasks(known: NDArray[Any], task: object, n_samples: int) -> Integers:
    """Each row's position among the known tasks. One label stands for all the rows."""
    if task is None:
        raise ValueError("This model was fitted with tasks, so it needs task= here too")
    labels = check_labels("task", [task] * n_samples if is_one_label(task) else task)
    positions = LabelIndex(known).find(_check_length(labels, n_samples))
    for unknown in labels[positions < 0][:1].tolist():
        raise ValueError(
            f"The task {unknown!r} was not seen in fit, which had {known[:10].tolist()}"
        )
    return positions


def _check_length(labels: NDArray[Any], n_samples: int) -> NDArray[Any]:
    if len(labels) != n_samples:
        raise ValueError(f"X has {n_samples} rows but task has {len(labels)}")
    return labels


def by_rows(X: MatrixLike) -> MatrixLike:
    """X in a layout in which reading one task's rows does not read them all."""
    if is_sparse(X):
        return X.tocsr()
    is_movable = isinstance(X, np.ndarray) and not is_mapped(X)
    return np.ascontiguousarray(X) if is_movable and X.strides[1] != X.itemsize else X


def multiply_by_task(X: MatrixLike, coefficients: Floats, task_of_row: Integers) -> Floats:
    """Each row times its own task's coefficients."""
    if isinstance(X, LinearOperator):
        return multiply(X, coefficients)[np.arange(X.shape[0]), task_of_row]
    X = X.tocsr() if is_sparse(X) else X
    step = max(BAND_NUMBERS * X.shape[0] // max(X.size, 1), 1)
    bands = (slice(first, first + step) for first in range(0, X.shape[0], step))
    with np.errstate(invalid="ignore"):
        sums = [_multiply_band(X[band], coefficients, task_of_row[band]) for band in bands]
    return check_product(np.concatenate(sums, dtype=float), X)


def _multiply_band(X: MatrixLike, coefficients: Floats, task_of_row: Integers) -> Any:
    if not is_sparse(X):
        return np.einsum("ij,ij->i", X, coefficients[task_of_row])
    stored = X.tocoo()
    terms = stored.data * coefficients[task_of_row[stored.row], stored.col]
    return np.bincount(stored.row, terms, X.shape[0])


def predict_linearly(X: MatrixLike, coefficients: Floats, task_of_row: Integers | None) -> Any:
    """Xw with a column for each output, or one for the rows' own tasks. Lazy for a Dask array."""
    if is_dask(X):
        from ..blocks.lazy import sum_over_columns

        if task_of_row is None:
            return sum_over_columns(multiply, X, coefficients, len(coefficients))
        return sum_over_columns(multiply_by_task, X, coefficients, 1, task_of_row)
    if task_of_row is None:
        return multiply(X, coefficients)
    return multiply_by_task(X, coefficients, task_of_row)[:, None]
