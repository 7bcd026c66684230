"""A user's data and options, checked and encoded for the core."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import assert_all_finite

from .. import _core
from .._checks import flag, integer, option, real
from .._lazy import computed
from .._limits import check_memory
from .._matrix import AS_IT_IS, is_sparse
from .._typing import Floats, Integers, MatrixLike
from ..blocks.storage import open_matrix
from ..penalties.base import Binding, Layout
from .outputs import Entries, by_rows, number_tasks, predict_linearly
from .targets import (
    check_offset,
    check_sample_weight,
    check_targets,
    check_y,
    class_factors,
    encode_classes,
    find_classes,
)

REGRESSION_LOSSES = ("squared", "huber", "poisson")
CLASSIFICATION_LOSSES = ("logistic", "multinomial", "squared")
_NO_RUNS = np.zeros(1, np.intp)


@dataclass(frozen=True)
class Settings:
    """When a solver stops, and which one it is."""

    tol: float
    max_rounds: int
    use_fista: bool

    @classmethod
    def check(cls, tol: object, max_iter: object, solver: object) -> "Settings":
        use_fista = option("solver", solver, ("auto", "fista")) == "fista"
        default_rounds = 20_000 if use_fista else 200
        max_rounds = default_rounds if max_iter is None else integer("max_iter", max_iter)
        return cls(real("tol", tol), max_rounds, use_fista)


@dataclass(frozen=True)
class Problem:
    """Everything about a fit but its penalty and alpha."""

    X: MatrixLike
    storage: _core.Storage
    layout: Layout
    loss: str
    #: One row for each output, with NaN where it is missing. Tasks share one row.
    targets: Floats
    #: Sample weights times class weights.
    weights: Floats
    sample_weights: Floats
    #: Shaped like `targets`, or empty.
    offset: Floats
    fit_intercept: bool
    standardize: bool
    #: The sorted class labels and each row's position among them, or None for regression.
    classes: NDArray[Any] | None = None
    labels: NDArray[np.intp] | None = None
    delta: float = 1.0
    #: Whether y is a matrix, even of one column.
    has_target_columns: bool = False
    #: The sorted task labels and each row's position among them.
    tasks: NDArray[Any] | None = None
    task_of_row: Integers | None = None
    #: None if every output has all the rows.
    entries: Entries | None = None

    @property
    def has_many_targets(self) -> bool:
        return self.has_target_columns or self.tasks is not None

    def observed(self, values: Floats) -> Floats:
        """Of an array shaped like `targets`, or empty, what the core takes."""
        return (
            values
            if self.entries is None or not values.size
            else values.ravel()[self.entries.positions]
        )

    def with_weights(self, weights: Floats) -> "Problem":
        return replace(self, weights=weights)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens X for itself."""
        return _reopen, ({name: value for name, value in vars(self).items() if name != "storage"},)

    def __sizeof__(self) -> int:
        """What Dask's scheduler goes by."""
        stored = self.X.data if is_sparse(self.X) else self.X
        return int(getattr(stored, "nbytes", 0) + self.targets.nbytes)

    def multiply(self, coefficients: Floats, by_task: bool = False) -> Floats:
        """X @ coefficients.T, or if `by_task` and there are tasks, each row's own entry of that."""
        own = self.task_of_row if by_task else None
        if not self.storage.is_remote:
            return np.asarray(predict_linearly(self.X, coefficients, own))
        product = self.storage.multiply(coefficients, AS_IT_IS).T
        return product if own is None else np.take_along_axis(product, own[:, None], axis=1)

    def count_samples(self) -> float:
        """The rows with weight. Integer weights count as repeated rows."""
        weights = self.sample_weights
        return float(weights.sum() if (weights % 1 == 0).all() else np.count_nonzero(weights))

    def class_weights(self) -> Floats:
        """The total weight of each class."""
        assert self.classes is not None and self.labels is not None
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(float)

    def spec(self, binding: Binding) -> _core.Spec:
        return _core.Spec(
            self.storage,
            self.observed(self.targets),
            self.weights,
            self.observed(self.offset),
            self.loss,
            self.delta,
            binding.native,
            binding.features,
            self.fit_intercept,
            self.standardize,
            _NO_RUNS if self.entries is None else self.entries.starts,
            _NO_RUNS[:0] if self.entries is None else self.entries.rows,
        )


def _reopen(fields: dict[str, Any]) -> Problem:
    return Problem(storage=open_matrix(fields["X"]), **fields)


def make_problem(
    X: MatrixLike,
    y: ArrayLike,
    *,
    loss: str,
    classify: bool,
    sample_weight: ArrayLike | None,
    offset: ArrayLike | None,
    fit_intercept: object,
    standardize: object,
    feature_names: NDArray[Any] | None,
    class_weight: object = None,
    task: ArrayLike | None = None,
) -> Problem:
    """`X` has passed `check_matrix`."""
    n_samples, n_features = X.shape
    y, sample_weight, offset, task = computed(y, sample_weight, offset, task)
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None")
    if np.ma.is_masked(y) and np.ndim(y) == 2 and not classify:
        y = np.ma.filled(np.ma.array(y, dtype=float), np.nan)
    if np.ma.is_masked(y):
        raise ValueError("y has masked values: drop their rows")
    values = (
        y if type(y) is np.ndarray and y.ndim == 1 else check_y(y, not classify and task is None)
    )
    if len(values) != n_samples:
        advice = ". Samples must be rows: transpose X" if len(values) == n_features else ""
        raise ValueError(f"X has {n_samples} rows but y has {len(values)}{advice}")
    weights = sample_weights = check_sample_weight(sample_weight, n_samples)
    if not weights.all() and (isinstance(X, np.ndarray) or hasattr(X, "nnz")):
        assert_all_finite(X, input_name="X")  # the core skips the rows without weight

    classes = labels = None
    if classify:
        classes, labels = find_classes(values)
        weights = weights * class_factors(class_weight, classes, labels, weights)[labels]
        loss, targets = encode_classes(loss, labels, len(classes))
    else:
        targets = check_targets(values)
    tasks = task_of_row = entries = None
    if task is not None:
        if len(targets) > 1:
            raise ValueError(
                "With task=, y may have at most two classes, and the loss is not multinomial"
            )
        tasks, task_of_row = number_tasks(task, n_samples)
        X, entries = by_rows(X), Entries.of_tasks(task_of_row)
    elif values.ndim == 2 and np.isnan(targets).any():
        entries = Entries.of_targets(targets)
    outputs = len(targets if tasks is None else tasks)
    check_memory("the coefficients of all the outputs", 2, outputs, n_features)
    problem = Problem(
        X,
        open_matrix(X),
        Layout(n_features, outputs, feature_names),
        loss,
        targets,
        weights,
        sample_weights,
        np.empty(0) if offset is None else check_offset(offset, n_samples, len(targets)).T.copy(),
        flag("fit_intercept", fit_intercept),
        flag("standardize", standardize),
        classes,
        labels,
        has_target_columns=values.ndim == 2,
        tasks=tasks,
        task_of_row=task_of_row,
        entries=entries,
    )
    _check_solvable(problem)
    return problem


def _check_solvable(problem: Problem) -> None:
    """Rejects targets whose best intercept is infinite or unknown."""
    if problem.entries is not None:
        for output in np.flatnonzero(problem.entries.totals(problem.weights) == 0).tolist():
            if problem.tasks is not None:
                raise ValueError(f"The task {problem.tasks.tolist()[output]!r} has no weight")
            raise ValueError(f"Column {output} of y is NaN in every row that has weight")
    if problem.classes is not None:
        for label in problem.classes[problem.class_weights() == 0].tolist():
            raise ValueError(f"The class {label!r} has no weight: drop its rows or give it some")
    elif problem.loss == "poisson":
        if np.nanmin(problem.targets) < 0:
            raise ValueError(
                f"The Poisson loss needs y ≥ 0, but y has {np.nanmin(problem.targets)}"
            )
        if problem.fit_intercept and not (problem.targets * problem.weights > 0).any():
            raise ValueError("The Poisson loss needs a positive count, but y is 0 in every row")
