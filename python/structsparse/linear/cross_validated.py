"""What the cross-validated estimators share."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import eye_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.base import clone
from sklearn.metrics import check_scoring

from .. import _core
from .._checks import check_alphas, flag, positive
from .._progress import progress_bar
from .._typing import Floats, Integers, MatrixLike
from ..penalties import L1, ElasticNet, Penalty
from ..penalties.elastic_net import UnsetRatio
from .base import LinearModel
from .folds import Fold, make_folds
from .problem import Problem, Settings
from .search import Candidate, Scorer, Search, negative_loss, select, tabulate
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
        return self._fit_atomically(X, y, sample_weight, offset, task, groups=groups)

    def _fit(
        self, problem: Problem, settings: Settings, y: ArrayLike, groups: ArrayLike | None
    ) -> None:
        alphas = check_alphas(self.alphas)
        eps = None if self.eps is None else positive("eps", self.eps, 1)
        one_standard_error = flag("one_standard_error", self.one_standard_error)
        penalties = self._penalties(problem)
        if isinstance(alphas, int):
            penalties = [each for given in penalties for each in _vary(given, problem, settings)]
        folds = make_folds(self.cv, problem, y, groups, self.scoring is not None)
        scorer = negative_loss if self.scoring is None else self._scorer(y)
        # An operator is the user's code, which need not be safe to call from two threads.
        is_serial = (
            isinstance(problem.X, LinearOperator) or problem.storage.cost < LEAST_PARALLEL_COST
        )
        with progress_bar(self.verbose, type(self).__name__) as progress:
            threads = 1 if is_serial else _core.max_threads()
            candidates = Search(problem, folds, settings, scorer, threads, progress).run(
                penalties, alphas, eps
            )

        best, position = select(candidates, one_standard_error)
        start = self._previous_point(problem, best.binding) or best.first_fold_points[position]
        solver = Solver(problem, best.binding, settings)
        self._fit_alpha(solver, best.penalty, float(best.alphas[position]), start)
        self.alphas_ = best.alphas
        self.cv_results_ = tabulate(candidates)
        in_table = np.flatnonzero([each is best.penalty for each in self.cv_results_["penalty"]])
        self.best_index_ = int(in_table[position])
        self.best_score_ = float(best.means()[position])

    def _scorer(self, y: ArrayLike) -> Scorer:
        """Calls a scikit-learn scorer on a copy of this estimator for each point."""
        if not (isinstance(self.scoring, str) or callable(self.scoring)):
            raise TypeError(f"scoring must be a scorer or the name of one, not {self.scoring!r}")
        score = check_scoring(self, self.scoring)

        def scorer(
            fold: Fold, candidate: Candidate, alphas: Floats, points: Sequence[_core.Point]
        ) -> list[float]:
            test = fold.test()
            rows = np.flatnonzero(test.weights)
            X, weights = _take_rows(test.X, rows), test.sample_weights[rows]
            extra = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
            model = copy.copy(self)
            model.__dict__.pop("feature_names_in_", None)
            model._held_out_offset = test.offset.T[rows] if test.offset.size else None
            if test.tasks is not None and test.task_of_row is not None:
                model._held_out_task = test.tasks[test.task_of_row[rows]]
            model.penalty_ = candidate.penalty
            scores = []
            for alpha, point in zip(alphas.tolist(), points, strict=True):
                model.alpha_ = alpha
                model._set_point(point, test, candidate.binding)
                if test.has_target_columns:
                    scores.append(_score_targets(score, model, X, test.targets.T[rows], extra))
                else:
                    scores.append(float(score(model, X, np.ravel(y)[rows], **extra)))
            return scores

        return scorer


def _score_targets(
    score: Any, model: Any, X: MatrixLike, Y: Floats, extra: dict[str, Floats]
) -> float:
    """With missing targets, the mean of each one's score on its own rows."""
    if not np.isnan(Y).any():
        return float(score(model, X, Y, **extra))
    scores = []
    for target in np.flatnonzero(np.count_nonzero(~np.isnan(Y), axis=0) > 1):
        rows, single = np.flatnonzero(~np.isnan(Y[:, target])), copy.copy(model)
        single.coef_, single.intercept_ = model.coef_[target], model.intercept_[target]
        if model._held_out_offset is not None:
            single._held_out_offset = model._held_out_offset[rows, target]
        own = {key: values[rows] for key, values in extra.items()}
        scores.append(score(single, _take_rows(X, rows), Y[rows, target], **own))
    return float(np.mean(scores)) if scores else np.nan


def _take_rows(X: MatrixLike, rows: Integers) -> MatrixLike:
    if isinstance(X, LinearOperator):
        return aslinearoperator(eye_array(X.shape[0], format="csr")[rows]) @ X
    return X[rows]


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
