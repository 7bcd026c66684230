"""One problem with one penalty, solved at any alphas by the core."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._typing import Floats
from ..penalties import ElasticNet, Penalty
from ..penalties.base import Binding, Layout
from .problem import Problem, Settings

#: `alpha=None` is this share of the reference alpha.
DEFAULT_ALPHA_SHARE = 0.05
#: A path with no alpha_max starts at this multiple of the reference alpha, with 5% of the fit.
START_MULTIPLE = 20.0


class BoundPenalty:
    """A penalty with its binding, which another process makes anew."""

    def __init__(self, penalty: Penalty, layout: Layout) -> None:
        self.penalty, self.layout, self.binding = penalty, layout, penalty._bind(layout)

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundPenalty, (self.penalty, self.layout)


class Solver:
    """Each fit starts from the one before. Use it with BLAS held to one thread."""

    def __init__(
        self, problem: Problem, binding: Binding, settings: Settings, expected_fits: int = 1
    ) -> None:
        self.problem = problem
        self.binding = binding
        self.settings = settings
        self.core = _core.PathSolver(
            problem.spec(binding),
            settings.tol,
            settings.max_rounds,
            settings.use_fista,
            expected_fits,
        )

    def reference_alpha(self) -> float:
        """alpha_max where there is one, else the alpha that halves the first direction's fit."""
        return self.core.reference_alpha() or 1.0

    def default_alpha(self, penalty: Penalty) -> float:
        reference = self.reference_alpha()
        if isinstance(penalty, ElasticNet) and 0 < penalty.l1_ratio < 1:
            # In some units the ridge term would swamp the fit long before the ℓ1 term does.
            ridge = ElasticNet(0.0, penalty.weights, penalty.positive)._bind(self.problem.layout)
            curvature = Solver(self.problem, ridge, self.settings).reference_alpha()
            reference = min(reference, curvature / (1 - penalty.l1_ratio))
        return DEFAULT_ALPHA_SHARE * reference

    def grid(self, count: int, eps: float | None, default_eps: float) -> Floats:
        """Alphas from the empty or almost empty model down by a factor of `eps`."""
        top = self.reference_alpha()
        if self.binding.native.degree == 2:
            # The fit only gets under way two decades further down.
            top, default_eps = top * START_MULTIPLE, default_eps / 100
        grid: Floats = top * (eps or default_eps) ** np.linspace(0, 1, count)
        return grid

    def steps(self, alphas: Floats) -> Iterator[list[_core.Fit]]:
        """The fits, in the batches that the core certifies together."""
        size = self.problem.storage.vectors_per_pass
        for first in range(0, len(alphas), size):
            yield self.core.solve(alphas[first : first + size])


def coefficient_rows(
    points: Sequence[_core.Point], problem: Problem, binding: Binding
) -> sparse.csr_array:
    """One flattened `coef_` for each point."""
    n_features, outputs = problem.layout.n_features, problem.layout.outputs
    columns = np.concatenate([point.variables for point in points])
    if binding.features.size:
        output, variable = np.divmod(columns, binding.features.size)
        columns = output * n_features + binding.features[variable]
    rows = sparse.csr_array(
        (
            np.concatenate([point.values for point in points]),
            columns,
            np.cumsum([0] + [point.size for point in points]),
        ),
        shape=(len(points), outputs * n_features),
    )
    if binding.features.size:
        rows.sum_duplicates()
    return rows


def variables(point: _core.Point, problem: Problem, binding: Binding) -> Floats:
    """The point as an array of (outputs, variables)."""
    dense = np.zeros((problem.layout.outputs, binding.features.size or problem.layout.n_features))
    dense.flat[point.variables] = point.values
    return dense


def coefficients(point: _core.Point, problem: Problem, binding: Binding) -> Floats:
    """The point as an array of (outputs, features)."""
    values = variables(point, problem, binding)
    if not binding.features.size:
        return values
    return np.array(
        [np.bincount(binding.features, row, problem.layout.n_features) for row in values]
    )


def intercepts(point: _core.Point, problem: Problem) -> Floats:
    """Multinomial intercepts are known up to a constant, which is set to make their sum 0."""
    values = point.intercepts
    return values - values.mean() if problem.loss == "multinomial" else values


def shortfalls(fits: Sequence[_core.Fit], alphas: Floats) -> list[tuple[float, float, float]]:
    """The gap, the allowed gap and the alpha of each fit that stopped short."""
    return [
        (fit.gap, fit.allowed_gap, alpha)
        for fit, alpha in zip(fits, alphas.tolist(), strict=True)
        if not fit.gap <= fit.allowed_gap
    ]


def warn_about(short: Sequence[tuple[float, float, float]]) -> None:
    if not short:
        return
    gap, allowed, alpha = max(short)
    which = "The fit" if len(short) == 1 else f"{len(short)} fits did not converge. The worst"
    warnings.warn(
        f"{which} stopped at alpha={alpha:.3g} with a duality gap of {gap:.3g}, above the "
        f"{allowed:.3g} that tol allows. Raise max_iter or tol.",
        ConvergenceWarning,
        stacklevel=3,
    )
