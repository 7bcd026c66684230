"""Huber's delta from a robust scale of the residuals."""

from dataclasses import replace

import numpy as np

from .._typing import Floats
from ..penalties import L1
from .outputs import Entries
from .problem import Problem, Settings
from .solver import Solver, coefficients

#: Huber's constant, for 95% efficiency on normal errors, times the normal's σ/MAD.
DELTA_PER_DEVIATION = 1.345 * 1.4826
#: The pilot fits' alphas, as shares of alpha_max.
PILOT_SHARES = (0.3, 0.1, 0.03, 0.01)
#: Past this many non-zeros per sample, a pilot's residuals understate the noise.
PILOT_DENSITY = 0.25


def with_delta(problem: Problem, delta: float | None) -> Problem:
    """The problem with the given delta, or for None, with one from Huber lasso fits to it."""
    if problem.loss != "huber":
        return problem
    if delta is not None:
        return replace(problem, delta=delta)

    targets = problem.targets - (problem.offset if problem.offset.size else 0)
    problem = replace(problem, delta=_robust_delta(problem, targets) or 1.0)
    least_delta = 1e-4 * problem.delta
    binding = L1()._bind(problem.layout)
    for share in PILOT_SHARES:
        solver = Solver(replace(problem, standardize=True), binding, Settings(1e-8, 200, False))
        point = solver.core.solve(np.array([share * solver.reference_alpha()]))[0].point
        if point.size > PILOT_DENSITY * problem.count_samples() * len(targets):
            break
        residuals = targets - problem.multiply(coefficients(point, problem, binding), True).T
        problem = replace(problem, delta=max(_robust_delta(problem, residuals), least_delta))
    return problem


def _robust_delta(problem: Problem, residuals: Floats) -> float:
    """One delta for all the outputs, each about its own median."""
    entries = problem.entries or Entries.of_targets(residuals)
    deviations, weights = residuals.ravel()[entries.positions], problem.weights[entries.rows]
    for run in map(slice, entries.starts[:-1], entries.starts[1:]):
        deviations[run] = np.abs(deviations[run] - _median(deviations[run], weights[run]))
    # The median deviation is 0 when most residuals are tied.
    typical = _median(deviations, weights) or float(np.average(deviations, weights=weights))
    return DELTA_PER_DEVIATION * typical


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, below[-1] * (0.5 - 1e-12))]])
