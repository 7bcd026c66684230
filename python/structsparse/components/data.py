"""The data of principal components: samples, or their covariance."""

import numpy as np

from .. import _core
from .._checks import finite_numbers
from .._matrix import is_sparse, make_storage
from .._soundness import to_dense
from .._threads import interruptibly
from .._typing import Floats, MatrixLike


class Samples:
    """Data, read in place. Their covariance is XᵀX/divisor, for the centred X."""

    def __init__(self, X: MatrixLike) -> None:
        self.X, self.divisor = X, max(X.shape[0] - 1, 1)
        self.matrix = _core.CenteredMatrix(make_storage(X), True)
        self.means = self.matrix.means
        self.total_variance = self.matrix.total_squares / self.divisor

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
        total, step = np.zeros((size, size)), max(2**18 // size, 128)
        for first in range(0, self.X.shape[0], step):
            block = self.X[first : first + step]
            block = (block.toarray() if is_sparse(block) else block) - self.means
            total += block.T @ block
        return total / self.divisor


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

    def covariance_of(self, components: Floats) -> Floats:
        return components @ self._matrix @ components.T

    def covariance(self) -> Floats:
        return self._matrix


Data = Samples | GivenCovariance
