"""What a user gives for each row: targets, classes, weights and offsets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._checks import finite_numbers, numbers, option, real
from .._limits import check_memory
from .._typing import Floats


def check_y(y: Any, may_have_columns: bool) -> NDArray[Any]:
    if sparse.issparse(y):
        raise TypeError("y is sparse: make it dense, with NaN for any missing targets")
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    if may_have_columns and len(shape) == 2:
        is_table = hasattr(y, "to_numpy") and hasattr(y, "isna")
        return numbers(
            "y",
            y.astype(object).where(y.notna(), np.nan)
            if is_table and y.isna().any(axis=None)
            else y,
        )
    return np.asarray(column_or_1d(y, warn=True))


def check_targets(y: NDArray[Any]) -> Floats:
    """One row for each output."""
    if y.ndim == 1:
        return finite_numbers("y", y)[None, :]
    if y.shape[1] == 0 or np.isinf(y).any():
        raise ValueError("Input y contains infinity" if y.size else "y has no columns")
    return np.ascontiguousarray(y.T)


def check_sample_weight(sample_weight: ArrayLike | None, n_samples: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_samples)
    weights = finite_numbers("sample_weight", sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_samples} rows")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative, but has {weights.min()}")
    if not weights.any():
        raise ValueError("sample_weight is zero for every sample")
    return weights


def check_offset(offset: ArrayLike, n_samples: int, outputs: int) -> Floats:
    """The offset with one column for each output."""
    values = finite_numbers("offset", offset)
    expected = (n_samples, outputs) if outputs > 1 else (n_samples,)
    if values.shape not in (expected, (n_samples, outputs)):
        raise ValueError(f"offset must have shape {expected}, not {values.shape}")
    return values.reshape(n_samples, outputs)


def find_classes(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    if y.dtype.kind == "O" and any(
        label is None or (label == label) is not True
        for label in y.tolist()
        if not isinstance(label, np.generic)
    ):
        raise ValueError("Input y contains NaN or another missing label")
    if y.dtype.kind == "f":
        finite_numbers("y", y)
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}, but two are needed")
    return classes, labels


def class_factors(
    class_weight: object, classes: NDArray[Any], labels: NDArray[np.intp], weights: Floats
) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, dict):
        names = classes.tolist()
        unknown = [label for label in class_weight if label not in names]
        if unknown and any(label not in class_weight for label in names):
            raise ValueError(f"class_weight names {unknown}, but the classes are {names}")
        return np.array([real("class_weight", class_weight.get(label, 1)) for label in names])
    option("class_weight", class_weight, ("balanced",))
    totals = np.bincount(labels, weights)
    factors: Floats = totals.mean() / np.where(totals > 0, totals, 1)
    return factors


def encode_classes(loss: str, labels: NDArray[np.intp], n_classes: int) -> tuple[str, Floats]:
    """The core's loss and its targets. Two classes share one output, that of the greater."""
    check_memory("the classes of y", 4, n_classes, len(labels))
    is_binary = n_classes == 2 and loss != "multinomial"
    indicators = (labels == np.arange(1 if is_binary else 0, n_classes)[:, None]).astype(float)
    if loss == "squared":
        return loss, 2 * indicators - 1
    return ("logistic" if is_binary else "multinomial"), indicators
