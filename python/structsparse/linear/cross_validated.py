"""What the cross-validated estimators share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator
from sklearn.base import clone

from .._checks import check_alphas, flag, positive
from .._lazy import computed
from .._progress import Progress
from .._team import Team
from .._typing import MatrixLike
from ..penalties import L1, ElasticNet, Penalty
from ..penalties.elastic_net import UnsetRatio
from .base import LinearModel
from .folds import make_folds
from .problem import Problem, Settings
from .scoring import EstimatorScorer, negative_losses
from .search import Scorer, Search, select, tabulate
from .solver import Solver

#: The ridge terms that an elastic net searches, as multiples of the loss's curvature at alpha_max.
RIDGE_SHARES = (0.03, 0.3, 3.0, 30.0)
#: On smaller data, a pass over X is shorter than the hand-over between Python threads.
LEAST_PARALLEL_COST = 5e3


@dataclass(eq=False, repr=False, kw_only=True)
class CrossValidated(LinearModel):
    eps: float | None = None
    cv: Any = None
    scoring: Any = None
    one_standard_error: bool = False
    n_jobs: int | None = None

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        task: ArrayLike | None = None,
    ) -> Self:
        """Chooses the penalty and alpha by cross-validation, and fits all the rows with them.

        `groups` labels the rows that must stay in one fold. The other parameters are those of
        `SparseRegressor.fit`; weights and offsets apply to the held-out scores too.
        """
        return self._fit_atomically(X, y, sample_weight, offset, task, groups=computed(groups)[0])

    def _fit(
        self,
        problem: Problem,
        settings: Settings,
        progress: Progress,
        y: ArrayLike,
        groups: ArrayLike | None,
    ) -> None:
        alphas = check_alphas(self.alphas)
        eps = None if self.eps is None else positive("eps", self.eps, 1)
        one_standard_error = flag("one_standard_error", self.one_standard_error)
        penalties = self._penalties(problem)
        if isinstance(alphas, int):
            penalties = [each for given in penalties for each in _vary(given, problem, settings)]
        folds = make_folds(self.cv, problem, y, groups, self.scoring is not None)
        scorer: Scorer = negative_losses if self.scoring is None else EstimatorScorer(self, y)
        search = Search(problem, folds, settings, scorer, self._team(problem), progress)
        candidates = search.run(penalties, alphas, eps)

        best, position = select(candidates, one_standard_error)
        penalty, binding = best.bound.penalty, best.bound.binding
        start = self._previous_point(problem, binding) or best.first_fold_points[position]
        solver = Solver(problem, binding, settings)
        self._fit_alpha(solver, penalty, float(best.alphas[position]), start)
        self.alphas_ = best.alphas
        self.cv_results_ = tabulate(candidates)
        in_table = np.flatnonzero([each is penalty for each in self.cv_results_["penalty"]])
        self.best_index_ = int(in_table[position])
        self.best_score_ = float(best.means()[position])

    def _team(self, problem: Problem) -> Team:
        team = Team.choose(self.n_jobs)
        # A pass over blocks already takes all the workers. An operator is the user's code, which
        # need not be safe to call from two threads.
        suits_threads = (
            not isinstance(problem.X, LinearOperator)
            and problem.storage.cost >= LEAST_PARALLEL_COST
        )
        is_serial = problem.storage.is_remote or (team.shares_memory and not suits_threads)
        return Team() if is_serial else team


def _vary(penalty: Penalty, problem: Problem, settings: Settings) -> list[Penalty]:
    """The penalty, or for an elastic net with no `l1_ratio`, ratios that suit the data's units."""
    if not (isinstance(penalty, ElasticNet) and isinstance(penalty.l1_ratio, UnsetRatio)):
        return [penalty]
    alpha_max, curvature = (
        Solver(problem, each._bind(problem.layout), settings).reference_alpha()
        for each in (L1(penalty.weights, penalty.positive), _with_ratio(penalty, 0.0))
    )
    return [
        _with_ratio(penalty, alpha_max / (alpha_max + share * curvature)) for share in RIDGE_SHARES
    ]


def _with_ratio(penalty: ElasticNet, l1_ratio: float) -> Penalty:
    varied: Penalty = clone(penalty).set_params(l1_ratio=l1_ratio)
    return varied
