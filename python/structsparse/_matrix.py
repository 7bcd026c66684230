"""From a user's X to the core's view of it, without a copy where the layout allows."""

import mmap
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.utils.validation import assert_all_finite, check_array, validate_data

from . import _core
from ._lazy import check_dask_array, is_dask
from ._soundness import check_sound, check_unmasked
from ._threads import serial_blas
from ._typing import Floats, MatrixLike, Reading

#: The reading that changes nothing.
AS_IT_IS: Reading = (None, np.empty(0), np.empty(0))


def check_matrix(
    X: MatrixLike, estimator: Any = None, *, fitting: bool = True, streams: bool = False
) -> MatrixLike:
    """X as a float array, a CSR or CSC matrix, or an operator.

    Records the feature names on `estimator`, or checks them against it. When fitting, the search
    for NaN is left to the core, whose first pass over X finds it for free. A caller that `streams`
    reads X only through the core or `multiply`, and so also takes Dask arrays, and arrays of any
    real type, as they are.
    """
    is_lazy = streams and is_dask(X)
    if is_lazy:
        check_dask_array(X)
    else:
        check_sound("X", X)
    if is_lazy or ((fitting or streams) and _is_readable(X, streams)):
        if estimator is not None and fitting:
            estimator.n_features_in_ = X.shape[1]
            vars(estimator).pop("feature_names_in_", None)
        elif estimator is not None and (
            X.shape[1] != estimator.n_features_in_ or hasattr(estimator, "feature_names_in_")
        ):
            validate_data(estimator, X, skip_check_array=True, reset=False)
        return X if is_lazy else np.asarray(X)
    if (values := unwrap_table(X, estimator, fitting)) is not None:
        return check_matrix(values, fitting=fitting, streams=streams)
    checked = X
    labels = column_labels(X)
    if labels is not None and len(set(labels)) < len(labels):
        _check_repeated_names(labels, estimator, fitting)
        X = checked = X.set_axis(range(len(labels)), axis=1)
    elif labels is not None and estimator is not None:  # wrong names explain wrong values
        validate_data(estimator, X, skip_check_array=True, reset=fitting)
    if isinstance(X, LinearOperator):
        if np.issubdtype(X.dtype, np.complexfloating):
            raise ValueError("X is a complex operator: stack its real and imaginary parts")
    else:
        check_unmasked(X)
        try:
            checked = check_array(
                X,
                accept_sparse=("csr", "csc"),
                dtype=(np.float64, np.float32),
                ensure_all_finite=not (fitting or streams),
                input_name="X",
                estimator=estimator,
            )
        except (TypeError, ValueError):
            _reject_other_than_numbers(X)
            raise
    if estimator is not None and labels is None:
        validate_data(estimator, checked, skip_check_array=True, reset=fitting)
    return checked


def is_sparse(X: MatrixLike) -> bool:
    """Unlike `issparse`, it leaves the type of X open."""
    return sparse.issparse(X)


def is_mapped(X: MatrixLike) -> bool:
    """Whether X is a view of a memory-mapped file."""
    while isinstance(X, np.ndarray):
        X = X.base
    return isinstance(X, mmap.mmap)


def column_labels(X: MatrixLike) -> NDArray[Any] | None:
    """The labels of a DataFrame's columns, of any type."""
    return np.array(X.columns, object) if hasattr(X, "columns") else None


def unwrap_table(X: MatrixLike, estimator: Any, fitting: bool) -> NDArray[Any] | None:
    """The values of a plain pandas table of numbers, with its names recorded or found right.

    None leaves X to scikit-learn's checks, which take longer than most fits if X is wide.
    """
    if not (hasattr(X, "iloc") and X.ndim == 2 and X.size):
        return None
    types, labels = set(X.dtypes.tolist()), column_labels(X)
    if labels is None or not all(isinstance(t, np.dtype) and t.kind in "biuf" for t in types):
        return None
    if estimator is not None and fitting and set(map(type, labels)) == {str}:
        estimator.n_features_in_, estimator.feature_names_in_ = len(labels), labels
    elif estimator is not None and (
        fitting or not np.array_equal(labels, getattr(estimator, "feature_names_in_", ()))
    ):
        return None
    return np.asarray(X.to_numpy(np.result_type(*types)))


def _check_repeated_names(labels: NDArray[Any], estimator: Any, fitting: bool) -> None:
    """Several probes of one gene share its name, which scikit-learn's own check refuses."""
    if estimator is None:
        return
    if fitting:
        estimator.n_features_in_, estimator.feature_names_in_ = len(labels), labels
    elif len(labels) != estimator.n_features_in_ or not np.array_equal(
        labels, getattr(estimator, "feature_names_in_", labels)
    ):
        raise ValueError("The columns of X must have the names, in the order, that they had in fit")


def _reject_other_than_numbers(X: MatrixLike) -> None:
    if hasattr(X, "select_dtypes"):
        names = X.select_dtypes(exclude=["number", "bool", "boolean"]).columns.tolist()
        if names:
            raise ValueError(
                f"X has columns that are not numbers, {names[:5]}: encode or drop them"
            )
    elif (isinstance(X, list | tuple) or np.ndim(X) == 1) and isinstance(next(iter(X), 0), str):
        raise ValueError(
            "X holds text: turn it into numbers first, as with scikit-learn's TfidfVectorizer"
        ) from None


def _is_readable(X: MatrixLike, in_any_type: bool) -> bool:
    if type(X) not in (np.ndarray, np.memmap) or X.ndim != 2 or X.size == 0:
        return False
    return X.dtype in (float, np.float32) or (
        in_any_type and X.dtype.kind in "biuf" and X.itemsize <= 8
    )


def make_storage(X: MatrixLike) -> _core.Storage:
    """The core's view of a checked matrix."""
    if isinstance(X, LinearOperator):
        try:
            X.rmatmat(np.zeros((X.shape[0], 1)))
        except (NotImplementedError, TypeError) as error:
            raise ValueError("The operator X needs its transpose too: give it rmatvec") from error
        return _core.operator_storage(X.matmat, X.rmatmat, *X.shape)
    if not is_sparse(X):
        return _core.dense_storage(X)
    index_type = np.result_type(X.indptr, X.indices, np.int32)
    storage = _core.sparse_storage(
        np.require(X.indptr, index_type, ["C", "A"]),
        np.require(X.indices, index_type, ["C", "A"]),
        np.require(X.data, None, ["C", "A"]),
        X.shape[0],
        X.shape[1],
        X.format == "csr",
    )
    if storage is not None:
        return storage
    summed = X.astype(np.float64, copy=True)
    summed.sum_duplicates()
    return make_storage(summed)


def multiply(X: MatrixLike, coefficients: Floats) -> Floats:
    """X @ coefficients.T for a checked matrix in memory, in double precision. Rejects NaN."""
    if isinstance(X, np.ndarray):
        # Holding BLAS takes longer than a small product, for which it starts no threads anyway.
        with serial_blas if X.size * len(coefficients) > 1e5 else nullcontext():
            product = _core.dense_storage(X).multiply(coefficients, AS_IT_IS).T
    else:
        product = np.asarray(X @ coefficients.T)
    return check_product(product, X)


def check_product(product: Floats, X: MatrixLike) -> Floats:
    """A NaN in X shows in any product with it, so X itself is seldom searched."""
    if not isinstance(X, LinearOperator) and not np.isfinite(product).all():
        assert_all_finite(X, input_name="X")
    return product
