"""The data of principal components: samples, or their covariance."""

import numpy as np

from .. import _core
from .._checks import finite_numbers
from .._matrix import is_sparse, make_storage
from .._soundness import to_dense
from .._threads import interruptibly
from .._typing import Floats, Integers, MatrixLike

#: A dense X is copied without its constant columns only if that takes at most 1 GB.
MAX_COPIED_NUMBERS = 2**27


class Samples:
    """Data, read in place. Their covariance is XᵀX/divisor, for the centred X."""

    def __init__(self, X: MatrixLike) -> None:
        self.X, self.divisor = X, max(X.shape[0] - 1, 1)
        self.matrix = _core.CenteredMatrix(make_storage(X), True)
        self.means = self.matrix.means
        self.total_variance = float(self.matrix.squares.sum() / self.divisor)

    def varying(self) -> tuple["Samples", Integers]:
        """These data and their columns, but for the constant ones if those are half or more."""
        (rows, size), kept = self.X.shape, np.flatnonzero(self.matrix.squares)
        is_small = isinstance(self.X, np.ndarray) and rows * len(kept) <= MAX_COPIED_NUMBERS
        if 0 < len(kept) <= size / 2 and (is_small or is_sparse(self.X)):
            return Samples(self.X[:, kept]), kept
        return self, np.arange(size)

    def covariance_of(self, components: Floats) -> Floats:
        scores = self.matrix.scores(components)
        return np.asarray(scores @ scores.T / self.divisor)

    def covariance(self) -> Floats:
        size = self.X.shape[1]
        if (
            is_sparse(self.X)
            and self.X.nnz < self.X.shape[0] * size / 20
            and (self.means**2).sum() < 100 * self.total_variance
        ):
            X = self.X.astype(float)
            products = (X.T @ X).toarray() - X.shape[0] * np.outer(self.means, self.means)
            return np.asarray(products / self.divisor)
        # Adding a block's product up takes as long as multiplying a hundred rows.
        step = max(2**18 // size, min(size, 1024))
        total = self._products(self.X[:step])
        for first in range(step, self.X.shape[0], step):
            total += self._products(self.X[first : first + step])
        total /= self.divisor
        return total

    def _products(self, rows: MatrixLike) -> Floats:
        centered = (rows.toarray() if is_sparse(rows) else rows) - self.means
        return np.asarray(centered.T @ centered)


class GivenCovariance:
    def __init__(self, X: MatrixLike) -> None:
        matrix = finite_numbers("X", to_dense("X", X))
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"With precomputed=True, X must be square, not of shape {matrix.shape}"
            )
        size = np.abs(matrix).max()
        if np.abs(matrix - matrix.T).max() > 1e-6 * size:
            raise ValueError(
                "With precomputed=True, X must be a covariance matrix, but it is not symmetric"
            )
        self._matrix = (matrix + matrix.T) / 2
        # Tables that were rounded for print, or computed in single precision, dip a little.
        self.deficit = max(-interruptibly(np.linalg.eigvalsh, self._matrix)[0], 0)
        if self.deficit > 1e-3 * size * np.sqrt(len(matrix)):
            raise ValueError(
                f"With precomputed=True, X must be positive semi-definite, "
                f"but has the eigenvalue {-self.deficit:.3g}"
            )
        self.means, self.total_variance = np.zeros(len(matrix)), float(np.trace(matrix))

    def varying(self) -> tuple["GivenCovariance", Integers]:
        return self, np.arange(len(self.means))

    def covariance_of(self, components: Floats) -> Floats:
        return components @ self._matrix @ components.T

    def covariance(self) -> Floats:
        return self._matrix


Data = Samples | GivenCovariance


def widen(components: Floats, kept: Integers, data: Data) -> Floats:
    """Components of `data.varying()` as components of `data`."""
    whole = np.zeros((len(components), len(data.means)))
    whole[:, kept] = components
    return whole
