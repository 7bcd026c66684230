"""Regularisation paths."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._checks import check_alphas, option, optional, positive
from .._labels import check_row_order
from .._matrix import check_matrix, column_labels
from .._progress import progress_bar
from .._threads import serial_blas
from .._typing import Floats, Integers, MatrixLike
from ..penalties import Penalty
from ..penalties.elastic_net import check_penalty
from .huber import with_delta
from .problem import REGRESSION_LOSSES, Settings, make_problem
from .solver import Solver, coefficient_rows, intercepts, shortfalls, warn_about


@dataclass(frozen=True, eq=False)
class Path:
    """The fits along a path, one for each alpha.

    Attributes
    ----------
    alphas : array of shape (n_alphas,)
    coefs : sparse array of shape (n_alphas, n_outputs * n_features)
        One flattened `coef_` in each row, in the units of X.
    intercepts : array of shape (n_alphas,), or (n_alphas, n_outputs)
    gaps : array of shape (n_alphas,)
        Duality gaps: no coefficients have an objective lower by more than this.
    n_iters : array of shape (n_alphas,)
    null_objective : float
        The objective with only the intercept and the free features, which `tol` is a share of.
    feature_names : array of shape (n_features,) or None
    classes, tasks : array or None
    delta : float or None
        The threshold of Huber's loss.
    """

    alphas: Floats
    coefs: sparse.csr_array
    intercepts: Floats
    gaps: Floats
    n_iters: Integers
    null_objective: float
    feature_names: NDArray[Any] | None
    classes: NDArray[Any] | None
    tasks: NDArray[Any] | None
    delta: float | None


def fit_path(
    X: MatrixLike,
    y: ArrayLike,
    penalty: Penalty | None = None,
    loss: str = "squared",
    alphas: int | ArrayLike = 100,
    *,
    eps: float | None = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    task: ArrayLike | None = None,
    class_weight: str | dict[Any, float] | None = None,
    delta: float | None = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    tol: float = 1e-6,
    max_iter: int | None = None,
    solver: str = "auto",
    verbose: bool = False,
) -> Path:
    """Minimises the weighted mean of loss(y, offset + Xw + b), plus alpha·penalty(w), on a path.

    Parameters
    ----------
    X : matrix of shape (n_samples, n_features)
        An array, memory map, DataFrame, sparse matrix, LinearOperator or Dask array.
    y : array of shape (n_samples,) or (n_samples, n_targets)
    penalty : Penalty, default=L1()
    loss : {"squared", "huber", "poisson", "logistic", "multinomial"}, default="squared"
        "logistic" takes any labels. Of two classes the greater is positive; with more, it is
        "multinomial".
    alphas : int or array, default=100
        The alphas, whose order is kept, or how many to space evenly in the logarithm. These start
        at the least alpha that gives w = 0, or for a squared norm, where w is almost 0.
    eps : float, default=None
        With a count, the last alpha over the first: 1e-3, or 1e-5 for a squared norm.

    The other parameters are those of `SparseRegressor`, `SparseClassifier` and their `fit`.
    """
    classify = (
        option("loss", loss, (*REGRESSION_LOSSES, "logistic", "multinomial"))
        not in REGRESSION_LOSSES
    )
    if class_weight is not None and not classify:
        raise ValueError(f"class_weight does not apply to the {loss} loss")
    penalty, wanted = check_penalty(penalty), check_alphas(alphas)
    settings = Settings.check(tol, max_iter, solver)
    eps = None if eps is None else positive("eps", eps, 1)
    delta = optional(positive, "delta", delta)
    check_row_order(X, y=y, sample_weight=sample_weight, offset=offset, task=task)
    problem = make_problem(
        check_matrix(X, streams=True),
        y,
        loss=loss,
        classify=classify,
        sample_weight=sample_weight,
        offset=offset,
        fit_intercept=fit_intercept,
        standardize=standardize,
        feature_names=column_labels(X),
        class_weight=class_weight,
        task=task,
    )
    binding = penalty._bind(problem.layout)

    with serial_blas, progress_bar(verbose, "Path") as progress:
        problem = with_delta(problem, delta)
        count = wanted if isinstance(wanted, int) else len(wanted)
        progress.expect(count)
        path = Solver(problem, binding, settings, count)
        grid = path.grid(count, eps, 1e-3) if isinstance(wanted, int) else wanted
        order = np.argsort(-grid, kind="stable")
        solved = []
        for step in path.steps(grid[order]) if verbose else [path.core.solve(grid[order])]:
            solved += step
            progress.advance(len(step))

    fits = [solved[position] for position in np.argsort(order)]
    warn_about(shortfalls(fits, grid))
    points = [fit.point for fit in fits]
    all_intercepts = np.array([intercepts(point, problem) for point in points])
    return Path(
        grid,
        coefficient_rows(points, problem, binding),
        all_intercepts
        if problem.layout.outputs > 1 or problem.has_many_targets
        else all_intercepts[:, 0],
        np.array([fit.gap for fit in fits]),
        np.array([fit.rounds for fit in fits]),
        path.core.null_objective,
        problem.layout.feature_names,
        problem.classes,
        problem.tasks,
        problem.delta if loss == "huber" else None,
    )
