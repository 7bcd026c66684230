"""What the linear estimators share: fitting at a given alpha, and the linear predictor."""

import copy
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._checks import flag, option, optional, positive, real
from .._estimator import fitting
from .._labels import check_row_order
from .._lazy import computed
from .._matrix import check_matrix, column_labels
from .._progress import Progress, progress_bar
from .._typing import Floats, MatrixLike
from ..penalties import L1, Penalty
from ..penalties.base import Binding
from .huber import with_delta
from .outputs import find_tasks, predict_linearly
from .problem import Problem, Settings, make_problem
from .solver import Solver, coefficients, intercepts, shortfalls, variables, warn_about
from .targets import check_offset


@dataclass(eq=False, repr=False, kw_only=True)
class LinearModel(BaseEstimator):
    fit_intercept: bool = True
    standardize: bool = False
    tol: float = 1e-6
    max_iter: int | None = None
    solver: str = "auto"
    warm_start: bool = False
    verbose: bool = False

    _losses: ClassVar[tuple[str, ...]]
    _classifies: ClassVar[bool]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. `penalty__…` applies to the default `L1()` too."""
        if getattr(self, "penalty", ...) is None and any("penalty__" in key for key in params):
            params = {"penalty": L1()} | params
        super().set_params(**params)
        return self

    def _fit_atomically(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        offset: ArrayLike | None,
        task: ArrayLike | None,
        **extra: Any,
    ) -> Self:
        settings = Settings.check(self.tol, self.max_iter, self.solver)
        check_row_order(X, y=y, sample_weight=sample_weight, offset=offset, task=task, **extra)
        delta = optional(positive, "delta", getattr(self, "delta", None))
        flag("warm_start", self.warm_start)
        with fitting(self) as model, progress_bar(self.verbose, type(self).__name__) as progress:
            checked, [y] = check_matrix(X, model, streams=True), computed(y)
            problem = make_problem(
                checked,
                y,
                loss=option("loss", self.loss, self._losses),
                classify=self._classifies,
                sample_weight=sample_weight,
                offset=offset,
                fit_intercept=self.fit_intercept,
                standardize=self.standardize,
                feature_names=column_labels(X),
                class_weight=getattr(self, "class_weight", None),
                task=task,
            )
            model._fit(with_delta(problem, delta), settings, progress, y, **extra)
        return self

    def _previous_point(self, problem: Problem, binding: Binding) -> _core.Point | None:
        """The last fit, if `warm_start` is on and it has the shape of this one."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        values = self._latent_values if binding.features.size else np.atleast_2d(self.coef_)
        shape = problem.layout.outputs, binding.features.size or problem.layout.n_features
        if values is None or values.shape != shape:
            return None
        values = values.ravel()
        support = np.flatnonzero(values)
        return _core.Point(support, values[support], np.ravel(self.intercept_))

    def _fit_alpha(
        self, solver: Solver, penalty: Penalty, alpha: float, start: _core.Point | None
    ) -> None:
        if start is not None:
            solver.core.start_from(start, alpha)
        alphas = np.array([alpha])
        [fit] = solver.core.solve(alphas)
        warn_about(shortfalls([fit], alphas))
        self._set_point(fit.point, solver.problem, solver.binding)
        self._set_groups(variables(fit.point, solver.problem, solver.binding), solver.binding)
        self.penalty_ = copy.copy(penalty)
        self.alpha_ = alpha
        self.dual_gap_ = fit.gap
        self.n_iter_ = fit.rounds

    def _set_groups(self, values: Floats, binding: Binding) -> None:
        self._latent_values = values if binding.features.size else None
        if binding.groups is None:
            for name in "selected_groups_", "group_strengths_", "n_unmeasured_":
                self.__dict__.pop(name, None)
            return
        names, strengths = binding.groups.names, binding.groups.strengths(values)
        strongest = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
        # A name may be repeated, as the probes of one gene are. Its strongest group stands for it.
        selected: dict[Hashable, float] = {}
        for group, strength in zip(strongest.tolist(), strengths[strongest].tolist(), strict=True):
            selected.setdefault(names[group], strength)
        self.selected_groups_ = list(selected)
        self.group_strengths_ = dict.fromkeys(names, 0.0) | selected
        self.n_unmeasured_ = binding.groups.n_unmeasured

    def _set_point(self, point: _core.Point, problem: Problem, binding: Binding) -> None:
        self.coef_: Any = coefficients(point, problem, binding)
        self.intercept_: Any = intercepts(point, problem)
        self.tasks_ = problem.tasks
        self._describe(problem)

    def _predictor(self, X: MatrixLike, offset: ArrayLike | None, task: Any) -> Any:
        """offset + Xw + b, with a column for each output, or one for the rows' own tasks."""
        check_is_fitted(self, "coef_")
        held_out = getattr(self, "_held_out", None)
        if held_out is not None and held_out.X is X and offset is None and task is None:
            return held_out.predictor
        if held_out is not None:
            offset = held_out.offset if offset is None else offset
            task = held_out.task if task is None else task
        check_row_order(X, offset=offset, task=task)
        X = check_matrix(X, self, fitting=False, streams=True)
        offset, task = computed(offset, task)
        if self.tasks_ is None and task is not None:
            raise ValueError("This model was fitted without task=")
        own = None if self.tasks_ is None else find_tasks(self.tasks_, task, X.shape[0])
        predictor = predict_linearly(X, np.atleast_2d(self.coef_), own)
        shift = self.intercept_ if own is None else self.intercept_[own, None]
        if offset is not None:
            shift = shift + check_offset(offset, *predictor.shape)
        return predictor + shift


class FixedAlpha(LinearModel):
    alpha: float | None

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        task: ArrayLike | None = None,
    ) -> Self:
        """Fits the model.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
            An array, memory map, DataFrame, sparse matrix, LinearOperator or Dask array.
        y : array of shape (n_samples,), or for a regressor, (n_samples, n_targets)
            With many targets, NaN marks a missing one.
        sample_weight : array of shape (n_samples,), default=None
            Integer weights act as repeated rows.
        offset : array of shape (n_samples,) or (n_samples, n_outputs), default=None
            A known part of the linear predictor, such as the logarithm of an exposure.
        task : array of shape (n_samples,), default=None
            A label for each row. Each task gets a row of `coef_` and an intercept, and its loss is
            the mean over its own rows. `predict` then takes `task` too.
        """
        return self._fit_atomically(X, y, sample_weight, offset, task)

    def _fit(self, problem: Problem, settings: Settings, progress: Progress, y: ArrayLike) -> None:
        penalty = self._penalty()
        binding = penalty._bind(problem.layout)
        alpha = optional(real, "alpha", self.alpha)
        progress.expect(1)
        solver = Solver(problem, binding, settings)
        if alpha is None:
            alpha = solver.default_alpha(penalty)
        self._fit_alpha(solver, penalty, alpha, self._previous_point(problem, binding))
        progress.advance(1)
