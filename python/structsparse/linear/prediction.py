"""From the linear predictor to what regressors and classifiers return."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._checks import numbers
from .._typing import Floats, MatrixLike
from .base import LinearModel
from .problem import CLASSIFICATION_LOSSES, REGRESSION_LOSSES, Problem, check_sample_weight


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, LinearModel):
    delta: float | None = None

    _losses = REGRESSION_LOSSES
    _classifies = False

    def predict(self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None) -> Floats:
        """The mean of y: offset + Xw + b, or its exponential for the Poisson loss."""
        predictor = self._linear_predictor(X, offset, task)
        if self.coef_.ndim == 1 or self.tasks_ is not None:
            predictor = predictor[:, 0]
        return np.exp(predictor) if self.loss_ == "poisson" else predictor

    def score(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        task: Any = None,
    ) -> float:
        """The R² of `predict`: over all the rows for tasks, and the mean over many targets."""
        predicted = self.predict(X, offset, task)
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
    ) -> Floats:
        """offset + Xw + b for each class. With two classes, one score, for `classes_[1]`."""
        scores = self._class_scores(X, offset, task)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(
        self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None
    ) -> NDArray[Any]:
        """The class with the highest score."""
        best = self._class_scores(X, offset, task).argmax(axis=1)
        return np.asarray(self.classes_[best])

    @available_if(_has_probabilities)
    def predict_proba(
        self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None
    ) -> Floats:
        """The probability of each of `classes_`. The squared loss has none."""
        return softmax(self._class_scores(X, offset, task), axis=1)

    @available_if(_has_probabilities)
    def predict_log_proba(
        self, X: MatrixLike, offset: ArrayLike | None = None, task: Any = None
    ) -> Floats:
        """The logarithm of `predict_proba`, without underflow."""
        return log_softmax(self._class_scores(X, offset, task), axis=1)

    def score(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        task: Any = None,
    ) -> float:
        """The accuracy of `predict`."""
        return float(accuracy_score(y, self.predict(X, offset, task), sample_weight=sample_weight))

    def _class_scores(self, X: MatrixLike, offset: ArrayLike | None, task: Any) -> Floats:
        predictor = self._linear_predictor(X, offset, task)
        if predictor.shape[1] > 1:
            return predictor
        return np.column_stack([np.zeros(len(predictor)), predictor])

    def _describe(self, problem: Problem) -> None:
        assert problem.classes is not None
        self.classes_ = problem.classes
        self.loss_ = problem.loss
