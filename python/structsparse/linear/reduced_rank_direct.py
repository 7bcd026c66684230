"""Reduced-rank least squares: the ridge fit, projected on its fit's top singular vectors."""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import aslinearoperator

from .._matrix import is_sparse
from .._threads import interruptibly
from .._typing import Floats
from .problem import Problem

#: A sparse X is solved through the Gram matrix of its shorter side, up to this size.
MAX_GRAM_SIDE = 4000
#: The numbers of a tall X that are copied at once.
BAND_NUMBERS = 2**17
EPSILON = np.finfo(float).eps


def has_direct_solution(problem: Problem) -> bool:
    return (isinstance(problem.X, np.ndarray) and not problem.storage.is_remote) or (
        is_sparse(problem.X) and min(problem.X.shape) <= MAX_GRAM_SIDE
    )


def centered(values: Any, weights: Floats, center: bool) -> tuple[Floats, Floats]:
    """Also times the weights' roots. Means about one row leave a constant column exactly 0."""
    origin = values[weights.argmax()].astype(float) * center
    result = values - origin
    means = weights @ result * center
    result -= means
    result *= np.sqrt(weights)[:, None]
    return result, origin + means


def solve_directly(problem: Problem, rank: int, alpha: float) -> tuple[Floats, Floats]:
    """The coefficients and the intercepts."""
    weights = problem.weights / problem.weights.sum()
    targets = (problem.targets - (problem.offset if problem.offset.size else 0)).T
    Y, y_means = centered(targets, weights, problem.fit_intercept)
    # Least squares has one solution in any units, and none of its digits are lost in these.
    is_scaled = problem.standardize or (
        alpha == 0 and np.count_nonzero(weights) > problem.X.shape[1]
    )
    decompose = _decompose_sparse if is_sparse(problem.X) else _decompose_dense
    x_means, values, projected, directions = decompose(problem, weights, is_scaled, Y)
    if values.size == 0:
        return np.zeros((Y.shape[1], len(x_means))), y_means
    roots = np.sqrt(values**2 + alpha)
    basis = linalg.svd(projected * (values / roots)[:, None], full_matrices=False)[2][:rank]
    coef = basis.T @ (directions @ ((projected * (values / roots**2)[:, None]) @ basis.T)).T
    return coef, y_means - coef @ x_means


def _decompose_dense(
    problem: Problem, weights: Floats, is_scaled: bool, Y: Floats
) -> tuple[Floats, Floats, Floats, Any]:
    """For the centred, weighted and scaled X = U·S·Vᵀ: its means, S, UᵀY, and V in X's units."""
    X, (rows, columns) = problem.X, problem.X.shape
    if rows > 2 * columns:
        means = problem.storage.moments(None, weights)[0] * problem.fit_intercept
        X, Y = np.split(_triangle(X, means, weights, Y)[:columns], [columns], axis=1)
    else:
        X, means = centered(X, weights, problem.fit_intercept)
    sizes = np.sqrt(np.einsum("ij,ij->j", X, X)) if is_scaled else np.ones(columns)
    sizes[sizes == 0] = 1
    X /= sizes
    left, values, right = interruptibly(partial(np.linalg.svd, full_matrices=False), X)
    kept = values > values[0] * max(problem.X.shape) * EPSILON
    return means, values[kept], left[:, kept].T @ Y, (right[kept] / sizes).T


def _triangle(X: Any, means: Floats, weights: Floats, Y: Floats) -> Floats:
    """R of [X Y] = QR, for X centred and weighted, a band of rows at a time."""
    side = X.shape[1] + Y.shape[1]
    height, triangle = max(BAND_NUMBERS // side, 8 * side), np.empty((0, side))
    for first in range(0, len(X), height):
        rows = slice(first, first + height)
        band = np.c_[(X[rows] - means) * np.sqrt(weights[rows, None]), Y[rows]]
        triangle = np.asarray(interruptibly(partial(np.linalg.qr, mode="r"), np.r_[triangle, band]))
    return triangle


def _decompose_sparse(
    problem: Problem, weights: Floats, is_scaled: bool, Y: Floats
) -> tuple[Floats, Floats, Floats, Any]:
    X: Any = sparse.csc_array(problem.X, dtype=float, copy=True)
    roots = np.sqrt(weights)
    X.sum_duplicates()
    counts, means = np.diff(X.indptr), weights @ X * problem.fit_intercept
    # Only a full column can have a mean far beyond its spread, and it is centred as it lies.
    X.data -= np.repeat(means * (counts == X.shape[0]), counts)
    rest = weights @ X * problem.fit_intercept
    X.data *= roots[X.indices]
    sizes = (
        np.sqrt(np.maximum((X * X).sum(axis=0) - rest**2, 0)) if is_scaled else np.ones(len(rest))
    )
    sizes[sizes <= is_scaled * 100 * EPSILON * np.abs(means)] = np.inf
    X.data /= np.repeat(sizes, counts)
    rest /= sizes
    is_tall = X.shape[0] >= X.shape[1]
    if is_tall:
        gram = (X.T @ X).toarray() - np.outer(rest, rest)
    else:
        cross = np.outer(X @ rest - roots * (rest @ rest) / 2, roots)
        gram = (X @ X.T).toarray() - cross - cross.T
    squares, vectors = interruptibly(np.linalg.eigh, gram)
    kept = squares > (squares[-1] + rest @ rest) * 10 * len(gram) * EPSILON
    values, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    if is_tall:
        return means, values, vectors.T @ (X.T @ Y) / values[:, None], vectors / sizes[:, None]
    directions = aslinearoperator(sparse.diags_array(1 / sizes) @ X.T) @ aslinearoperator(
        vectors / values
    )
    return means, values, vectors.T @ Y, directions
