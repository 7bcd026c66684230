"""From the linear predictor to what regressors and classifiers return."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._checks import numbers
from .._labels import check_row_order
from .._lazy import computed, is_dask
from .._typing import Floats, MatrixLike
from .base import LinearModel
from .problem import CLASSIFICATION_LOSSES, REGRESSION_LOSSES, Problem
from .targets import check_sample_weight


def _by_rows(finish: Callable[[Floats], Any], predictor: Any) -> Any:
    """Lazily for a Dask array, so `finish` must treat each row by itself."""
    if not is_dask(predictor):
        return finish(predictor)
    from ..blocks.lazy import map_rows

    return map_rows(finish, finish(np.zeros((1, predictor.shape[1]))), predictor)


def _means(loss: str, is_single: bool, predictor: Floats) -> Floats:
    predictor = predictor[:, 0] if is_single else predictor
    return np.exp(predictor) if loss == "poisson" else predictor


def _decisions(predictor: Floats) -> Floats:
    """A single column already is the score of the second class."""
    if predictor.shape[1] > 2:
        return predictor
    return predictor[:, 0] if predictor.shape[1] == 1 else predictor[:, 1] - predictor[:, 0]


def _best_classes(classes: NDArray[Any], predictor: Floats) -> NDArray[Any]:
    scores = _decisions(predictor)
    return classes.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))


def _probabilities(predictor: Floats) -> Floats:
    scores = _decisions(predictor)
    return expit(scores[:, None] * [-1, 1]) if scores.ndim == 1 else softmax(scores, axis=1)


def _log_probabilities(predictor: Floats) -> Floats:
    scores = _decisions(predictor)
    return log_expit(scores[:, None] * [-1, 1]) if scores.ndim == 1 else log_softmax(scores, axis=1)


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, LinearModel):
    delta: float | None = None

    _losses = REGRESSION_LOSSES
    _classifies = False

    def predict(self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None) -> Any:
        """The mean of y: offset + Xw + b, or its exponential for the Poisson loss."""
        predictor = self._predictor(X, offset, task)
        is_single = self.coef_.ndim == 1 or self.tasks_ is not None
        return _by_rows(partial(_means, self.loss_, is_single), predictor)

    def score(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        task: Any = None,
    ) -> float:
        """The R² of `predict`: over all the rows for tasks, and the mean over many targets."""
        check_row_order(X, y=y, sample_weight=sample_weight)
        predicted, y, sample_weight = computed(self.predict(X, offset, task), y, sample_weight)
        if predicted.ndim == 1 or np.shape(y) != predicted.shape:
            return float(r2_score(y, predicted, sample_weight=sample_weight))
        weights = check_sample_weight(sample_weight, len(predicted))
        scores = [
            r2_score(own[rows], predicted[rows, target], sample_weight=weights[rows])
            for target, own in enumerate(numbers("y", y).T)
            if np.count_nonzero(rows := ~np.isnan(own) & (weights > 0)) > 1
        ]
        return float(np.mean(scores)) if scores else np.nan

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        tags.target_tags.multi_output = True
        return tags

    def _describe(self, problem: Problem) -> None:
        if not problem.has_many_targets:
            self.coef_ = self.coef_[0]
            self.intercept_ = float(self.intercept_[0])
        self.loss_ = problem.loss
        self.delta_ = problem.delta if problem.loss == "huber" else None


def _has_probabilities(model: "Classifier") -> bool:
    return bool(getattr(model, "loss_", model.loss) != "squared")


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, LinearModel):
    class_weight: str | dict[Any, float] | None = None

    _losses = CLASSIFICATION_LOSSES
    _classifies = True

    def decision_function(
        self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None
    ) -> Any:
        """offset + Xw + b for each class. With two classes, one score, for `classes_[1]`."""
        return _by_rows(_decisions, self._predictor(X, offset, task))

    def predict(self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None) -> Any:
        """The class with the highest score."""
        predictor = self._predictor(X, offset, task)
        return _by_rows(partial(_best_classes, self.classes_), predictor)

    @available_if(_has_probabilities)
    def predict_proba(
        self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None
    ) -> Any:
        """The probability of each of `classes_`. The squared loss has none."""
        return _by_rows(_probabilities, self._predictor(X, offset, task))

    @available_if(_has_probabilities)
    def predict_log_proba(
        self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None
    ) -> Any:
        """The logarithm of `predict_proba`, without underflow."""
        return _by_rows(_log_probabilities, self._predictor(X, offset, task))

    def score(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        task: Any = None,
    ) -> float:
        """The accuracy of `predict`."""
        check_row_order(X, y=y, sample_weight=sample_weight)
        predicted, y, sample_weight = computed(self.predict(X, offset, task), y, sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _describe(self, problem: Problem) -> None:
        assert problem.classes is not None
        self.classes_ = problem.classes
        self.loss_ = problem.loss
