"""Multiple kernel learning, as a group lasso over the kernels' feature maps."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ._checks import finite_numbers
from ._estimator import fitting
from ._labels import check_row_order
from ._limits import check_limit, check_memory
from ._soundness import check_unmasked, to_dense
from ._threads import interruptibly
from ._typing import Floats, MatrixLike
from .linear.estimators import (
    SparseClassifier,
    SparseClassifierCV,
    SparseRegressor,
    SparseRegressorCV,
)
from .penalties import Group

#: Each kernel matrix is decomposed whole: 800 MB and some minutes at this size.
MAX_SAMPLES = 10_000
#: Eigenvalues below this share of the largest are rounding error.
LEAST_EIGENVALUE = 1e-10
#: Multiply-adds: about 40 ms of work.
RUN_COST = 10**9

Kernel = str | Callable[[Floats, Floats], ArrayLike]


@dataclass(frozen=True)
class _FeatureMap:
    """x ↦ Λ^(−½)·Uᵀ·k(training rows, x), scaled to a total variance of 1 on the training rows."""

    kernel: Kernel
    rows: Floats
    projection: Floats

    @classmethod
    def fit(cls, name: Hashable, kernel: Kernel, rows: Floats) -> "_FeatureMap":
        gram = np.empty((len(rows), len(rows)))
        for row, found in zip(gram, chain.from_iterable(_in_runs(kernel, rows, rows)), strict=True):
            row[:] = found
        values, vectors = interruptibly(np.linalg.eigh, gram)
        size = np.abs(values).max()
        if values[0] < -1e-6 * size or any(
            np.abs(row - column).max() > 1e-6 * size
            for row, column in zip(gram, gram.T, strict=True)
        ):
            raise ValueError(f"The kernel {name!r} is not symmetric and positive semi-definite")
        kept = values > LEAST_EIGENVALUE * size
        variance = gram.diagonal().mean() - gram.mean()
        if variance <= LEAST_EIGENVALUE * size / len(rows):  # a constant kernel offers nothing
            return cls(kernel, rows, np.zeros((len(rows), 1)))
        return cls(kernel, rows, vectors[:, kept] / np.sqrt(values[kept] * variance))

    def __call__(self, X: Floats) -> Floats:
        return np.vstack([run @ self.projection for run in _in_runs(self.kernel, X, self.rows)])


def _in_runs(kernel: Kernel, A: Floats, B: Floats) -> Iterator[Floats]:
    """The kernel matrix by runs of rows, which bound the memory and the wait for Ctrl-C."""
    step = max(RUN_COST // (len(B) * (len(B) + B.shape[1])), 64)
    if isinstance(kernel, str):
        A, B = _standardized(A, B), _standardized(B, B)
    for first in range(0, len(A), step):
        yield _evaluate(kernel, A[first : first + step], B)


def _standardized(X: Floats, training: Floats) -> Floats:
    """Dividing by the range first keeps the squares of any units from overflowing."""
    ranges = np.ptp(training, axis=0)
    X, training = (
        (each - training[0]) / np.where(ranges > 0, ranges, np.inf) for each in (X, training)
    )
    return np.asarray((X - training.mean(axis=0)) / np.where(ranges > 0, training.std(axis=0), 1))


def _evaluate(kernel: Kernel, A: Floats, B: Floats) -> Floats:
    if isinstance(kernel, str):
        return np.asarray(pairwise_kernels(A, B, kernel))
    if not callable(kernel):
        raise TypeError(f"Each of kernels must be a name or a function, not {kernel!r}")
    values = finite_numbers("kernel matrix", kernel(A, B))
    if values.shape != (len(A), len(B)):
        raise ValueError(f"A kernel must return shape {(len(A), len(B))}, not {values.shape}")
    return values


def _dense(X: MatrixLike) -> MatrixLike:
    check_unmasked(X)
    return to_dense("X", X)


@dataclass(eq=False, repr=False)
class _MultipleKernel(BaseEstimator):
    kernels: Any = ("linear", "poly", "rbf")
    alpha: float | str | None = None

    def fit(self, X: MatrixLike, y: ArrayLike) -> Self:
        """Fits the model to X, which is made dense, and a 1-D y."""
        check_row_order(X, y=y)
        with fitting(self) as draft:
            draft._fit(*validate_data(draft, _dense(X), y, dtype=np.float64, copy=True))
        return self

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """The mean of y, or the class, for new rows."""
        return self._apply("predict", X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Floats, y: NDArray[Any]) -> None:
        kernels, n_samples = self._named_kernels(), check_limit("X's rows", len(X), MAX_SAMPLES)
        check_memory("the kernels' maps and features", 3 * len(kernels), n_samples, n_samples)
        self.feature_maps_ = {
            name: _FeatureMap.fit(name, kernel, X) for name, kernel in kernels.items()
        }
        widths = [each.projection.shape[1] for each in self.feature_maps_.values()]
        blocks = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        penalty = Group(blocks, weights=np.ones(len(blocks)), across_targets=True)
        self.model_ = self._linear_model(penalty).fit(self._features(X), y)

        strengths = np.array(list(self.model_.group_strengths_.values()))
        shares = strengths / (strengths.sum() or 1)
        self.kernel_weights_ = dict(zip(kernels, shares.tolist(), strict=True))
        for name in "alpha_", "dual_gap_", "n_iter_", "classes_":
            if hasattr(self.model_, name):
                setattr(self, name, getattr(self.model_, name))

    def _named_kernels(self) -> dict[Hashable, Kernel]:
        if (
            isinstance(self.kernels, str)
            or not hasattr(self.kernels, "__len__")
            or not len(self.kernels)
        ):
            raise ValueError(f"kernels must be a non-empty list or dict, not {self.kernels!r}")
        if isinstance(self.kernels, Mapping):
            return dict(self.kernels)
        return {each if isinstance(each, str) else i: each for i, each in enumerate(self.kernels)}

    def _features(self, X: Floats) -> Floats:
        return np.hstack([each(X) for each in self.feature_maps_.values()])

    def _apply(self, method: str, X: MatrixLike) -> NDArray[Any]:
        check_is_fitted(self)
        features = self._features(validate_data(self, _dense(X), dtype=np.float64, reset=False))
        return np.asarray(getattr(self.model_, method)(features))


@dataclass(eq=False, repr=False)
class MultipleKernelRegressor(RegressorMixin, _MultipleKernel):
    """Regression on a sum of functions, one for each kernel, that leaves out the useless kernels.

    Minimises the mean loss of y against b + Σ f_m(x), plus alpha·Σ ‖f_m‖, each norm in its kernel's
    space. Each kernel is first scaled to a total variance of 1.

    Parameters
    ----------
    kernels : list or dict, default=("linear", "poly", "rbf")
        Each is a name from `sklearn.metrics.pairwise`, applied to standardised columns, or a
        function from two arrays of rows to their kernel matrix. A dict names them.
    alpha : float or "cv", default=None
        As for `SparseRegressor`. "cv" chooses it by cross-validation.
    loss : {"squared", "huber", "poisson"}, default="squared"

    Attributes
    ----------
    kernel_weights_ : dict
        ‖f_m‖ over their sum. The fit is a kernel ridge fit with the kernels mixed in these shares.
    alpha_, dual_gap_, n_iter_
        As for `SparseRegressor`.
    """

    loss: str = "squared"

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The R² of `predict`."""
        check_row_order(X, y=y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    def _linear_model(self, penalty: Group) -> Any:
        if self.alpha == "cv":
            return SparseRegressorCV(penalty, loss=self.loss)
        return SparseRegressor(penalty, self.alpha, self.loss)


@dataclass(eq=False, repr=False)
class MultipleKernelClassifier(ClassifierMixin, _MultipleKernel):
    """`MultipleKernelRegressor` with the losses of `SparseClassifier`. Classes share kernels."""

    loss: str = "logistic"

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`."""
        check_row_order(X, y=y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    def decision_function(self, X: MatrixLike) -> Floats:
        """As for `SparseClassifier`."""
        return self._apply("decision_function", X)

    @available_if(lambda model: model.loss != "squared")
    def predict_proba(self, X: MatrixLike) -> Floats:
        """The probability of each of `classes_`."""
        return self._apply("predict_proba", X)

    def _linear_model(self, penalty: Group) -> Any:
        if self.alpha == "cv":
            return SparseClassifierCV(penalty, loss=self.loss)
        return SparseClassifier(penalty, self.alpha, self.loss)
