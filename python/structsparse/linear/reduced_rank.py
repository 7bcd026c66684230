"""Linear models whose matrix of coefficients has a given rank."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._checks import integer, optional, real
from .._limits import check_memory
from .._matrix import make_storage
from .._progress import Progress
from .._typing import Floats
from ..penalties import ElasticNet
from ..penalties.base import Binding, Layout
from .base import FixedAlpha
from .prediction import Classifier, Regressor
from .problem import Problem, Settings
from .reduced_rank_direct import centered, has_direct_solution, solve_directly
from .solver import DEFAULT_ALPHA_SHARE, Solver, coefficients, shortfalls, warn_about

#: Where no direct solution applies, alpha is at least this share of the ridge's reference alpha.
LEAST_ALPHA_SHARE = 1e-7


def _top_directions(gram: Floats, rank: int) -> Floats:
    return np.asarray(linalg.eigh(gram)[1][:, ::-1][:, :rank])


def _point(coef: Floats, intercepts: Floats) -> _core.Point:
    return _core.Point(np.arange(coef.size), coef.ravel(), intercepts)


class _Alternation:
    """Fits W = A·B by turns: B with A's span fixed, and A on the features X·Bᵀ."""

    def __init__(
        self, problem: Problem, settings: Settings, rank: int, alpha: float | None
    ) -> None:
        check_memory("the products of all the outputs", 3, problem.layout.outputs**2)
        self.problem = replace(problem, standardize=problem.standardize or alpha == 0)
        self.settings, self.rank = replace(settings, tol=settings.tol / 10, max_rounds=200), rank
        self.ridge = ElasticNet(0.0)._bind(problem.layout)
        self.solver = Solver(self.problem, self.ridge, self.settings)
        self.reference = self.solver.reference_alpha()
        self.alpha = (
            DEFAULT_ALPHA_SHARE * self.reference
            if alpha is None
            else alpha or LEAST_ALPHA_SHARE * self.reference
        )
        self.scales = self.solver.core.scales
        self.losses = _core.HeldOut(problem.spec(self.ridge))

    def objective(self, point: _core.Point) -> float:
        return (
            self.losses.losses([point])[0]
            + self.alpha * float(np.sum((self._coef(point) / self.scales) ** 2)) / 2
        )

    def start(self, is_exact: bool) -> _core.Point:
        """A ridge fit cut to the rank. For least squares on shared rows, that is the answer."""
        alpha = self.alpha if is_exact else max(self.alpha, DEFAULT_ALPHA_SHARE * self.reference)
        [fit] = self.solver.core.solve(alphas := np.array([alpha]))
        if is_exact:
            warn_about(shortfalls([fit], alphas))
        point = fit.point
        coef = self._coef(point)
        gram = alpha * (coef / self.scales) @ (coef / self.scales).T
        means = np.zeros(len(coef))
        if self.problem.tasks is None:
            weights = self.problem.weights / self.problem.weights.sum()
            fitted, means = centered(
                self.problem.multiply(coef), weights, self.problem.fit_intercept
            )
            gram += fitted.T @ fitted
        basis = _top_directions(gram, self.rank)
        return _point(
            basis @ (basis.T @ coef), point.intercepts + means - basis @ (basis.T @ means)
        )

    def step(self, point: _core.Point) -> _core.Point:
        coef = self._coef(point)
        basis = linalg.svd(coef / self.scales, full_matrices=False)[0][:, : self.rank]
        confined = Binding(_core.SubspaceRidge(basis.T, coef.shape[1]))
        point = self._solve(self.problem, confined, point)

        left, values, right = linalg.svd(self._coef(point) / self.scales, full_matrices=False)
        directions = right[: self.rank] * self.scales
        scores = self.problem.multiply(directions)
        layout = Layout(self.rank, len(coef))
        small = replace(
            self.problem, X=scores, storage=make_storage(scores), layout=layout, standardize=False
        )
        ridge = ElasticNet(0.0)._bind(layout)
        point = self._solve(small, ridge, _point((left * values)[:, : self.rank], point.intercepts))
        return _point(coefficients(point, small, ridge) @ directions, point.intercepts)

    def _solve(self, problem: Problem, binding: Binding, start: _core.Point) -> _core.Point:
        core = Solver(problem, binding, self.settings).core
        core.start_from(start, self.alpha)
        return core.solve(np.array([self.alpha]))[0].point

    def _coef(self, point: _core.Point) -> Floats:
        return coefficients(point, self.problem, self.ridge)


@dataclass(eq=False, repr=False)
class _ReducedRank(FixedAlpha):
    rank: int = 2

    def _fit(self, problem: Problem, settings: Settings, progress: Progress, y: ArrayLike) -> None:
        layout = problem.layout
        rank = min(integer("rank", self.rank), layout.outputs, layout.n_features)
        alpha = optional(real, "alpha", self.alpha)
        is_exact = problem.loss == "squared" and problem.entries is None
        ridge = ElasticNet(0.0)._bind(layout)
        self.n_iter_ = 1
        if is_exact and has_direct_solution(problem):
            solver = Solver(problem, ridge, settings)  # which also checks X
            self.alpha_ = DEFAULT_ALPHA_SHARE * solver.reference_alpha() if alpha is None else alpha
            point = _point(*solve_directly(problem, rank, self.alpha_, solver.core.scales))
        else:
            alternation = _Alternation(problem, settings, rank, alpha)
            self.alpha_, point = alternation.alpha, alternation.start(is_exact)
            if not is_exact:
                point = self._alternate(
                    alternation, self._previous_point(problem, ridge) or point, settings, progress
                )
        self._set_point(point, problem, ridge)
        left, values, right = linalg.svd(np.atleast_2d(self.coef_), full_matrices=False)
        self.components_, self.loadings_ = right[:rank], (left * values)[:, :rank]

    def _alternate(
        self, alternation: _Alternation, point: _core.Point, settings: Settings, progress: Progress
    ) -> _core.Point:
        enough, last = max(settings.tol, 1e-13) * alternation.solver.core.null_objective, np.inf
        for self.n_iter_ in range(1, settings.max_rounds + 1):  # noqa: B020
            point = alternation.step(point)
            progress.advance(1)
            objective = alternation.objective(point)
            if last - objective <= enough:
                return point
            last = objective
        message = (
            f"The objective was still falling after {self.n_iter_} rounds. Raise max_iter or tol."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=5)
        return point


@dataclass(eq=False, repr=False)
class ReducedRankRegressor(Regressor, _ReducedRank):
    """Regression of many targets, or tasks, through `rank` shared combinations of the features.

    Minimises the loss of `SparseRegressor` plus (alpha/2)·‖W‖², over W of at most that rank. Least
    squares with no missing targets has a direct solution, which for more features than rows and
    alpha=0 is the one of least norm. Any other case alternates between W's two factors until a
    round gains less than `tol`, and ends at a local optimum.

    Parameters
    ----------
    rank : int, default=2
    alpha : float, default=0
        None takes the default of a ridge penalty. Without the direct solution, 0
        stands for a ridge of 10⁻⁷ of the reference alpha, on standardised columns.

    Attributes
    ----------
    components_ : array of shape (rank, n_features)
        Orthonormal.
    loadings_ : array of shape (n_targets, rank)
        `coef_` is `loadings_ @ components_`.

    The other parameters and attributes are those of `SparseRegressor`, but for `dual_gap_`.
    """

    alpha: float | None = 0.0
    loss: str = "squared"


@dataclass(eq=False, repr=False)
class ReducedRankClassifier(Classifier, _ReducedRank):
    """`ReducedRankRegressor` for many classes, or for two classes in many tasks.

    `alpha` is None by default, since classes may be separable.
    """

    alpha: float | None = None
    loss: str = "logistic"
