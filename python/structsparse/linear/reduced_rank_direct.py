"""Reduced-rank least squares: the ridge fit, projected on its fit's top singular vectors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from .._matrix import is_sparse
from .._threads import interruptibly
from .._typing import Floats
from .problem import Problem

#: A sparse X is solved through the Gram matrix of its shorter side, up to this size.
MAX_GRAM_SIDE = 4000
#: A dense X is factored in bands of this many numbers, or else of this many rows or columns.
BAND_NUMBERS = 2**15
LEAST_BAND = 256
#: The reflectors that LAPACK applies together.
REFLECTOR_BLOCK = 16
EPSILON = np.finfo(float).eps

#: For X = U·S·Vᵀ, centred, weighted, and divided by the columns' sizes (their lengths, if none are
#: given): its means, S, UᵀY, and the product with V in X's units.
Decomposition = tuple[Floats, Floats, Floats, Callable[[Floats], Floats]]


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


def solve_directly(
    problem: Problem, rank: int, alpha: float, scales: Floats
) -> tuple[Floats, Floats]:
    """The coefficients and the intercepts. The ridge is on the columns times their `scales`."""
    weights = problem.weights / problem.weights.sum()
    targets = (problem.targets - (problem.offset if problem.offset.size else 0)).T
    Y, y_means = centered(targets, weights, problem.fit_intercept)
    rows, columns = problem.X.shape
    # Least squares has one solution in any units, and columns of length 1 lose the fewest digits.
    sizes = None if alpha == 0 and np.count_nonzero(weights) > columns else 1 / scales
    if is_sparse(problem.X):
        found = _decompose_sparse(problem, weights, sizes, Y)
    elif sizes is not None and columns > 2 * rows:
        found = _decompose_wide(problem, weights, sizes, Y)
    else:
        found = _decompose_dense(problem, weights, sizes, Y)
    x_means, values, projected, combine = found
    if values.size == 0:
        return np.zeros((Y.shape[1], columns)), y_means
    roots = np.sqrt(values**2 + alpha)
    basis = linalg.svd(projected * (values / roots)[:, None], full_matrices=False)[2][:rank]
    coef = basis.T @ combine((projected * (values / roots**2)[:, None]) @ basis.T).T
    return coef, y_means - coef @ x_means


def _svd(matrix: Floats, problem: Problem) -> tuple[Floats, Floats, Floats]:
    """Without the singular values that are the rounding error of X."""
    left, values, right = interruptibly(partial(np.linalg.svd, full_matrices=False), matrix)
    rank = np.count_nonzero(values > values[0] * max(problem.X.shape) * EPSILON)
    return left[:, :rank], values[:rank], right[:rank]


def _bands(length: int, side: int) -> list[slice]:
    step = max(BAND_NUMBERS // side, LEAST_BAND)
    return [slice(first, first + step) for first in range(0, length, step)]


def _absorb(triangle: Floats, band: Floats) -> tuple[Floats, Floats]:
    """Makes `triangle`, in Fortran order, the R of itself over the band. Returns the reflectors."""
    block = min(REFLECTOR_BLOCK, len(triangle))
    _, vectors, factors, _ = lapack.dtpqrt(0, block, triangle, band, True, True)
    return vectors, factors


def _decompose_dense(
    problem: Problem, weights: Floats, sizes: Floats | None, Y: Floats
) -> Decomposition:
    """A tall X is first replaced by R of [X Y] = QR, which takes a band of rows at a time."""
    X, (rows, columns) = problem.X, problem.X.shape
    if rows > 2 * columns:
        means = problem.storage.moments(None, weights)[0] * problem.fit_intercept
        side = columns + Y.shape[1]
        triangle = np.zeros((side, side), order="F")
        for band in _bands(rows, side):
            _absorb(triangle, np.c_[(X[band] - means) * np.sqrt(weights[band, None]), Y[band]])
        X, Y = np.split(triangle[:columns], [columns], axis=1)
    else:
        X, means = centered(X, weights, problem.fit_intercept)
    if sizes is None:
        sizes = np.sqrt(np.einsum("ij,ij->j", X, X))
        sizes[sizes == 0] = 1
    X /= sizes
    left, values, right = _svd(X, problem)
    return means, values, left.T @ Y, lambda factors: right.T @ factors / sizes[:, None]


def _decompose_wide(problem: Problem, weights: Floats, sizes: Floats, Y: Floats) -> Decomposition:
    """By Xᵀ = QR. Q stays as reflectors, the size of X: V = XᵀU/S would lose twice the digits."""
    rows, columns = problem.X.shape
    triangle, means, reflectors = np.zeros((rows, rows), order="F"), np.empty(columns), []
    for band in _bands(columns, rows):
        own, means[band] = centered(problem.X[:, band], weights, problem.fit_intercept)
        reflectors.append(_absorb(triangle, (own / sizes[band]).T))
    right, values, left = _svd(triangle, problem)

    def combine(factors: Floats) -> Floats:
        top, parts = right @ factors, []
        for vectors, block in reversed(reflectors):
            top, part, _ = lapack.dtpmqrt(
                0, vectors, block, top, np.zeros((len(vectors), top.shape[1]))
            )
            parts.append(part)
        return np.asarray(np.concatenate(parts[::-1]) / sizes[:, None])

    return means, values, left @ Y, combine


def _decompose_sparse(
    problem: Problem, weights: Floats, sizes: Floats | None, Y: Floats
) -> Decomposition:
    X: Any = sparse.csc_array(problem.X, dtype=float, copy=True)
    roots = np.sqrt(weights)
    X.sum_duplicates()
    counts, means = np.diff(X.indptr), weights @ X * problem.fit_intercept
    # Only a full column can have a mean far beyond its spread, and it is centred as it lies.
    X.data -= np.repeat(means * (counts == X.shape[0]), counts)
    rest = weights @ X * problem.fit_intercept
    X.data *= roots[X.indices]
    if sizes is None:
        sizes = np.sqrt(np.maximum((X * X).sum(axis=0) - rest**2, 0))
        sizes[sizes <= 100 * EPSILON * np.abs(means)] = np.inf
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

    def combine(factors: Floats) -> Floats:
        scaled = vectors @ factors if is_tall else X.T @ (vectors @ (factors / values[:, None]))
        return np.asarray(scaled / sizes[:, None])

    projected = vectors.T @ (X.T @ Y) / values[:, None] if is_tall else vectors.T @ Y
    return means, values, projected, combine
