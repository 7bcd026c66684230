"""Scoring a fold's points on its held-out rows. Greater is better."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import eye_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.base import clone
from sklearn.metrics import check_scoring

from .. import _core
from .._lazy import is_dask
from .._matrix import AS_IT_IS
from .._typing import Floats, Integers, MatrixLike
from .problem import Problem
from .solver import BoundPenalty, coefficients, intercepts

#: The coefficients and predictors of the points that share one pass over X: 64 MB.
PASS_NUMBERS = 2**23


def negative_losses(
    test: Problem, bound: BoundPenalty, alphas: Floats, points: Sequence[_core.Point]
) -> list[float]:
    return [-loss for loss in _core.HeldOut(test.spec(bound.binding)).losses(points)]


@dataclass(frozen=True)
class HeldOutRows:
    """What a model needs to answer a scorer, which passes it nothing but X."""

    X: MatrixLike
    #: offset + Xw + b
    predictor: Floats
    offset: Floats | None
    task: NDArray[Any] | None


class EstimatorScorer:
    """Calls a scikit-learn scorer on a copy of an estimator for each point."""

    def __init__(self, estimator: Any, y: ArrayLike) -> None:
        scoring = estimator.scoring
        if not (isinstance(scoring, str) or callable(scoring)):
            raise TypeError(f"scoring must be a scorer or the name of one, not {scoring!r}")
        self.score = check_scoring(estimator, scoring)
        self.reads_rows = not isinstance(scoring, str)
        self.model = clone(copy.copy(estimator).set_params(cv=None))
        self.y = np.ravel(y)

    def __call__(
        self, test: Problem, bound: BoundPenalty, alphas: Floats, points: Sequence[_core.Point]
    ) -> list[float]:
        rows = np.flatnonzero(test.weights)
        X, weights = _take_rows(test, rows) if self.reads_rows else rows, test.sample_weights[rows]
        extra = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
        offset = test.offset.T[rows] if test.offset.size else None
        own = None if test.task_of_row is None else test.task_of_row[rows]
        task = None if test.tasks is None else test.tasks[own]
        model, scores = copy.copy(self.model), []
        model.penalty_, model.n_features_in_ = bound.penalty, test.layout.n_features
        predictors = _predictors(test, bound, points, rows)
        for model.alpha_, point, found in zip(alphas.tolist(), points, predictors, strict=True):
            model._set_point(point, test, bound.binding)
            predictor = found if own is None else np.take_along_axis(found, own[:, None], 1)
            model._held_out = HeldOutRows(
                X, predictor + (0 if offset is None else offset), offset, task
            )
            if test.has_target_columns:
                scores.append(self._score_targets(model, test, rows, extra))
            else:
                scores.append(float(self.score(model, X, self.y[rows], **extra)))
        return scores

    def _score_targets(
        self, model: Any, test: Problem, rows: Integers, extra: dict[str, Floats]
    ) -> float:
        """With missing targets, the mean of each one's score on its own rows."""
        Y, whole = test.targets.T[rows], model._held_out
        if not np.isnan(Y).any():
            return float(self.score(model, whole.X, Y, **extra))
        scores = []
        for target in np.flatnonzero(np.count_nonzero(~np.isnan(Y), axis=0) > 1):
            kept, single = np.flatnonzero(~np.isnan(Y[:, target])), copy.copy(model)
            single.coef_, single.intercept_ = model.coef_[target], model.intercept_[target]
            single._held_out = replace(
                whole,
                X=_take_rows(test, rows[kept]) if self.reads_rows else kept,
                predictor=whole.predictor[kept, target, None],
                offset=None if whole.offset is None else whole.offset[kept, target],
            )
            own = {key: values[kept] for key, values in extra.items()}
            scores.append(self.score(single, single._held_out.X, Y[kept, target], **own))
        return float(np.mean(scores)) if scores else np.nan


def _predictors(
    test: Problem, bound: BoundPenalty, points: Sequence[_core.Point], rows: Integers
) -> Iterator[Floats]:
    """Xw + b on the rows, for each point, from as few passes over X as memory allows."""
    size = max(PASS_NUMBERS // (test.layout.outputs * (len(rows) + test.layout.n_features)), 1)
    for first in range(0, len(points), size):
        some = points[first : first + size]
        stack = np.concatenate([coefficients(point, test, bound.binding) for point in some])
        products = test.storage.multiply(stack, (rows, *AS_IT_IS[1:]))
        for point, product in zip(some, np.split(products, len(some)), strict=True):
            yield product.T + intercepts(point, test)


def _take_rows(test: Problem, rows: Integers) -> MatrixLike:
    """A memory map that is too large to copy from is seen through an operator."""
    X = test.X
    if isinstance(X, LinearOperator) or (test.storage.is_remote and not is_dask(X)):
        return aslinearoperator(eye_array(X.shape[0], format="csr")[rows]) @ aslinearoperator(X)
    return X[rows]
