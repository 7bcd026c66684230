"""Cross-validation folds, as weights on the rows of one problem: no fold copies X."""

from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator
from sklearn.model_selection import check_cv

from .._checks import integer
from .._lazy import is_dask
from .._limits import check_memory
from .._typing import Floats, Integers
from .problem import Problem

#: The probability that a training fold gives to a class it lacks, so that its optimum is finite.
ABSENT_CLASS_SHARE = 1e-9


@dataclass(frozen=True)
class Fold:
    whole: Problem
    train_rows: Integers
    test_rows: Integers

    def _weights_on(self, rows: Integers) -> Floats:
        weights = self.whole.weights
        return weights * np.bincount(rows, minlength=len(weights))

    def train(self) -> Problem:
        problem = self.whole.with_weights(self._weights_on(self.train_rows))
        if problem.loss != "multinomial" or problem.class_weights().all():
            return problem
        shares = ABSENT_CLASS_SHARE * (problem.class_weights() == 0)[:, None]
        return replace(problem, targets=problem.targets * (1 - shares.sum()) + shares)

    def test(self) -> Problem:
        """Rows of a class or task that training lacks are left out: they cannot rank alphas."""
        weights = self._weights_on(self.test_rows)
        if self.whole.labels is not None:
            weights *= self.train().class_weights()[self.whole.labels] > 0
        if (task_of_row := self.whole.task_of_row) is not None:
            weights *= np.bincount(task_of_row, self._weights_on(self.train_rows))[task_of_row] > 0
        elif self.whole.entries is not None:
            weights *= ~np.isnan(self.whole.targets).all(axis=0)
        return self.whole.with_weights(weights)


def make_folds(
    cv: Any, problem: Problem, y: ArrayLike, groups: ArrayLike | None, tests_every_class: bool
) -> list[Fold]:
    """The folds that have something to test on.

    Many scorers need every class among the held-out rows, so `tests_every_class` makes the default
    folds no more than the rarest class's rows.
    """
    n_samples = len(problem.weights)
    if groups is not None and np.shape(groups) != (n_samples,):
        raise ValueError(f"groups has shape {np.shape(groups)}, but X has {n_samples} rows")
    if cv is None or isinstance(cv, Integral):
        count = None if cv is None else integer("cv", cv, 2)
        if cv is None and tests_every_class and problem.labels is not None and groups is None:
            count = int(np.clip(np.bincount(problem.labels, problem.weights > 0).min(), 2, 5))
        check_memory("the folds of cv", min(count or 5, n_samples), 4, n_samples)
        splits = _deal(problem, groups, count)
    else:
        rows = np.arange(n_samples)
        is_opaque = isinstance(problem.X, LinearOperator) or is_dask(problem.X)
        X = rows[:, None] if is_opaque else problem.X
        targets = problem.targets.T if problem.has_target_columns else np.ravel(y)
        splitter = check_cv(cv)
        with suppress(AttributeError, TypeError):  # a splitter needs only `split`
            check_memory("the folds of cv", splitter.get_n_splits(X, targets, groups), 4, n_samples)
        found = splitter.split(X, targets, groups)
        try:
            splits = [(rows[train], rows[test]) for train, test in found]
        except (IndexError, TypeError) as error:
            raise ValueError(
                f"cv must give (train, test) pairs of row indices: {error}. "
                "For one fold number per row, use sklearn's PredefinedSplit."
            ) from None

    folds = [Fold(problem, train, test) for train, test in splits]
    for number, fold in enumerate(folds):
        _check_training(fold.train(), number)
    folds = [fold for fold in folds if fold.test().weights.any()]
    if not folds:
        raise ValueError("cv gave no split whose held-out rows have any weight")
    return folds


def _deal(
    problem: Problem, groups: ArrayLike | None, count: int | None
) -> list[tuple[Integers, Integers]]:
    """Shuffles the rows, or whole groups, with a fixed seed and deals them by task and class."""
    rows = np.flatnonzero(problem.weights)
    unit_of_row = np.arange(len(rows))
    if groups is not None:
        unit_of_row = np.unique(np.asarray(groups)[rows], return_inverse=True)[1]
    n_units = unit_of_row.max() + 1
    if n_units < (count or 2):
        found = f"{n_units} groups" if groups is not None else f"n_samples={n_units}"
        raise ValueError(f"cv needs at least {count or 2} folds, but there are only {found}")
    count = count or min(5, n_units)

    strata = np.zeros(n_units)
    if problem.labels is not None:
        strata[unit_of_row] = problem.labels[rows]
    elif problem.loss == "poisson":  # a fold of zeros alone has no finite fit
        strata[unit_of_row] = (problem.targets[:, rows] > 0).any(axis=0)
    if problem.task_of_row is not None:
        strata[unit_of_row] = strata[unit_of_row] + 2 * problem.task_of_row[rows]
    order = np.random.default_rng(0).permutation(n_units)
    order = order[np.argsort(strata[order], kind="stable")]
    fold_of_row = (np.argsort(order) % count)[unit_of_row]
    return [(rows[fold_of_row != fold], rows[fold_of_row == fold]) for fold in range(count)]


def _check_training(train: Problem, number: int) -> None:
    where = f"The training rows of cv split {number}"
    if not train.weights.any():
        raise ValueError(f"{where} have no weight")
    if train.classes is not None and np.count_nonzero(train.class_weights()) < 2:
        absent = train.classes[train.class_weights() == 0].tolist()
        raise ValueError(
            f"{where} lack the class {', '.join(map(repr, absent))}, which leaves only one. "
            "Each class needs two rows or more, and a stratified cv."
        )
    if train.loss == "poisson" and not (train.targets * train.weights > 0).any():
        raise ValueError(f"{where} have no positive count, which the Poisson loss needs")
