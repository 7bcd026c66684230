"""Users' labels of tasks, rows and columns: numbering, finding and pairing them."""

from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._lazy import is_dask
from ._typing import Integers, MatrixLike


def check_labels(name: str, values: object) -> NDArray[Any]:
    """A 1-D array of labels, none of them missing."""
    labels = np.asarray(values)
    # NumPy turns the numbers of a mixed list into strings, and tuples into rows.
    is_converted = labels.dtype.kind == "U" or labels.ndim > 1
    if (
        is_converted
        and isinstance(values, list | tuple)
        and not all(isinstance(x, str) for x in values)
    ):
        labels = np.fromiter(values, object)
    if labels.ndim != 1:
        raise ValueError(f"{name} must be a 1-D array of labels, but has shape {labels.shape}")
    if labels.dtype.kind == "O":
        try:
            distinct = set(labels.tolist())
        except TypeError as error:
            raise TypeError(
                f"{name} must hold labels such as numbers or strings: {error}"
            ) from None
        is_complete = all(
            x is not None and isinstance(x == x, bool | np.bool_) and x == x for x in distinct
        )
    else:
        is_complete = labels.dtype.kind not in "fMm" or bool((labels == labels).all())
    if not is_complete:
        raise ValueError(f"{name} has a missing label (None or NaN): drop or fill those entries")
    return labels


def number_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Integers]:
    """The distinct labels, sorted if they can be, and each one's position among them."""
    if (
        labels.dtype.kind in "iu"
        and labels.size
        and int(labels.max()) - int(labels.min()) < 4 * labels.size
    ):
        least = labels.min()
        shifted = np.subtract(labels, least, dtype=np.intp, casting="unsafe")
        is_present = np.bincount(shifted) > 0
        distinct = np.flatnonzero(is_present).astype(labels.dtype) + least
        return distinct, shifted if is_present.all() else (is_present.cumsum() - 1)[shifted]
    if labels.dtype.kind not in "OU":
        return np.unique(labels, return_inverse=True)
    found = list(dict.fromkeys(labels.tolist()))
    with suppress(TypeError):
        found = sorted(found)
    distinct = np.fromiter(found, labels.dtype)
    return distinct, LabelIndex(distinct).find(labels)


def is_one_label(value: object) -> bool:
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def _keys(labels: NDArray[Any]) -> list[Any]:
    """Times become `datetime` or `timedelta`, whatever their unit, if they lose nothing by it."""
    if labels.dtype.kind in "Mm":
        coarse = labels.astype(f"{labels.dtype.kind}8[us]")
        labels = coarse if (coarse == labels).all() else labels
    return list(labels.tolist())


class LabelIndex:
    """Finds labels among known ones."""

    def __init__(self, known: NDArray[Any]) -> None:
        self.known = known
        self._is_sorted = known.dtype.kind in "iufMm" and bool((known[1:] > known[:-1]).all())
        self._positions: dict[Any, int] | None = None

    def find(self, labels: NDArray[Any]) -> Integers:
        """Each label's position, or −1."""
        if self._is_sorted and labels.dtype.kind == self.known.dtype.kind and self.known.size:
            near = np.searchsorted(self.known, labels).clip(max=len(self.known) - 1)
            return np.where(self.known[near] == labels, near, -1)
        if self._positions is None:
            self._positions = {label: i for i, label in enumerate(_keys(self.known))}
        if len(self._positions) < len(self.known):
            repeated = next(x for i, x in enumerate(_keys(self.known)) if self._positions[x] != i)
            raise ValueError(
                f"The label {repeated!r} was given twice in fit, so labels are ambiguous"
            )
        return np.fromiter(
            map(self._positions.get, _keys(labels), repeat(-1)), np.intp, len(labels)
        )


def check_row_order(X: MatrixLike, **by_row: Any) -> None:
    """Rows are paired by position, which is wrong if the same labels come in two orders.

    An index of 0, 1, 2, … is what pandas gives to unlabelled rows, and says nothing.
    """
    if not hasattr(X, "iloc") or is_dask(X):
        return
    for name, values in by_row.items():
        if hasattr(values, "iloc") and not is_dask(values) and _is_reordered(X.index, values.index):
            raise ValueError(
                f"X and {name} have the same row labels in different orders. Give "
                f"{name}.loc[X.index] to pair them by label, or {name}.to_numpy() to pair them by "
                "position."
            )


def _is_reordered(first: Any, second: Any) -> bool:
    return (
        len(first) == len(second)
        and not first.equals(second)
        and not any(np.array_equal(index, np.arange(len(index))) for index in (first, second))
        and set(first) == set(second)
    )
