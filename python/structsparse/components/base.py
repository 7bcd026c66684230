"""What the principal components share: their description, and projecting on them."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from .._checks import flag, integer, integers
from .._estimator import fitting
from .._limits import check_limit
from .._matrix import check_matrix, column_labels
from .._typing import Floats, Integers, MatrixLike
from .data import Data, GivenCovariance, Samples

#: Components times rows and columns: each of a few arrays then takes 4 GB.
MAX_NUMBERS = 5 * 10**8
MAX_COMPONENTS = 5000


@dataclass(eq=False, repr=False)
class Components(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    n_components: int | None = None

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """X is centred as it is read, and a sparse X stays sparse."""
        with fitting(self) as draft:
            checked = check_matrix(X, draft)
            data = (
                GivenCovariance(checked)
                if flag("precomputed", getattr(self, "precomputed", False))
                else Samples(checked)
            )
            limit = min(MAX_COMPONENTS, MAX_NUMBERS // sum(checked.shape))
            count = check_limit("n_components for this X", draft._count(checked.shape), limit)
            draft._fit(data, count, column_labels(X))
        return self

    def transform(self, X: MatrixLike) -> Floats:
        """The scores with which the components best fit each centred row."""
        check_is_fitted(self)
        X = check_matrix(X, self, fitting=False)
        if isinstance(X, np.ndarray):
            step = max(2**20 // X.shape[1], 1)
            return np.concatenate(
                [
                    (X[first : first + step] - self.mean_) @ self._projector
                    for first in range(0, len(X), step)
                ]
            )
        return np.asarray(X @ self._projector - self.mean_ @ self._projector)

    def inverse_transform(self, X: MatrixLike) -> Floats:
        """The rows that these scores stand for."""
        check_is_fitted(self)
        scores = check_array(X, input_name="X")
        if scores.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {self.n_components_} components"
            )
        return np.asarray(scores @ self.components_ + self.mean_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _count(self, shape: tuple[int, int]) -> int:
        if self.n_components is not None:
            return integer("n_components", self.n_components)
        lengths = [
            np.size(value)
            for name in ("l1", "n_nonzero")
            if np.ndim(value := getattr(self, name, 0)) > 0
        ]
        return max(lengths[0], 1) if lengths else min(*shape, 10)

    def _describe(
        self, data: Data, components: Floats, *, sorts: bool, has_converged: bool
    ) -> Integers:
        """Returns the order in which it took the components."""
        if not has_converged:
            warnings.warn(
                "The fit stopped short of tol. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=4,
            )
        largest = components[np.arange(len(components)), np.abs(components).argmax(axis=1), None]
        unit = components / np.where(largest != 0, largest, 1) + 0.0
        unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1)
        order, self.explained_variance_ = _adjusted_variances(data.covariance_of(unit), sorts)
        self.components_, self.mean_, self.n_components_ = unit[order], data.means, len(unit)
        self.explained_variance_ratio_ = self.explained_variance_ / (data.total_variance or 1)
        self._projector = self.components_.T @ linalg.pinvh(
            self.components_ @ self.components_.T, rtol=1e-12
        )
        return order


def _adjusted_variances(covariance: Floats, sorts: bool) -> tuple[Integers, Floats]:
    """Each score's variance beyond the earlier ones'. With `sorts`, the largest goes next."""
    rest, floor = covariance.copy(), 1e-13 * covariance.diagonal().max()
    order, variances = np.arange(len(rest)), np.zeros(len(rest))
    for i in range(len(rest)):
        best = i + int(rest.diagonal()[order[i:]].argmax()) * sorts
        order[[i, best]] = order[[best, i]]
        column = rest[order[i]].copy()
        if column[order[i]] > floor:
            variances[i] = column[order[i]]
            rest -= np.outer(column, column / variances[i])
    return order, variances


def per_component(name: str, values: Any, count: int) -> NDArray[Any]:
    array = np.asarray(values)
    if array.shape not in ((), (count,)):
        raise ValueError(f"{name} must be one number, or one for each of the {count} components")
    return np.broadcast_to(array, count)


def check_counts(n_nonzero: Any, count: int) -> Integers:
    return np.array(integers("n_nonzero", per_component("n_nonzero", n_nonzero, count)))
