"""The same penalties and losses in CVXPY, the oracle for every fit."""

import cvxpy as cp
import numpy as np
from scipy.special import xlogy

from structsparse import penalties


def _elastic_net(penalty, w):
    ratio = getattr(penalty, "l1_ratio", 1.0)
    weights = np.ones(w.size) if penalty.weights is None else np.asarray(penalty.weights, float)
    constraints = [w >= 0] if penalty.positive else []
    if np.isinf(weights).any():
        constraints.append(w[np.isinf(weights)] == 0)
    finite = np.where(np.isinf(weights), 0, weights)
    return finite @ (ratio * cp.abs(w) + (1 - ratio) / 2 * cp.square(w)), constraints


def _k_support(penalty, w):
    """½N² is the least ½Σ wᵢ²/θᵢ; N is the least ½Σ wᵢ²/θᵢ + t/2 with θ scaled by t."""
    theta, bounds = cp.Variable(w.size), cp.Variable(w.size)
    scale = 1 if penalty.squared else cp.Variable()
    cones = cp.SOC(theta + bounds, cp.vstack([2 * w, theta - bounds]), axis=0)
    value = (cp.sum(bounds) + (0 if penalty.squared else scale)) / 2
    return value, [cones, theta <= scale, cp.sum(theta) <= penalty.k * scale]


FORMS = {
    penalties.L1: _elastic_net,
    penalties.ElasticNet: _elastic_net,
    penalties.KSupport: _k_support,
}


def penalty_form(penalty, w):
    """An expression whose least value under the constraints is the penalty of w."""
    return FORMS[type(penalty)](penalty, w)


def pointwise_loss(loss, y, eta, delta):
    if loss == "squared":
        return cp.square(y - eta) / 2
    if loss == "huber":
        return cp.huber(y - eta, delta) / 2
    if loss == "poisson":
        return cp.exp(eta) - y + xlogy(y, y) - cp.multiply(y, eta)
    if loss == "logistic":
        return cp.logistic(eta) - cp.multiply(y, eta)
    indicators = np.eye(eta.shape[1])[y.astype(int)]
    return cp.log_sum_exp(eta, axis=1) - cp.sum(cp.multiply(indicators, eta), axis=1)


def minimize(objective, constraints):
    problem = cp.Problem(cp.Minimize(objective), constraints)
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    assert problem.status in ("optimal", "optimal_inaccurate")
    return problem.value


def least_objective(X, y, loss, penalty, alpha, weights, fit_intercept, offset=0.0, delta=1.0):
    outputs = int(y.max()) + 1 if loss == "multinomial" else 1
    w = cp.Variable((outputs, X.shape[1]))
    eta = X @ w.T
    if fit_intercept:
        eta = eta + np.ones((len(X), 1)) @ cp.Variable((1, outputs))
    eta = (eta if outputs > 1 else eta[:, 0]) + offset
    forms = [penalty_form(penalty, w[output]) for output in range(outputs)]
    fit = weights / weights.sum() @ pointwise_loss(loss, y, eta, delta)
    constraints = [constraint for _, own in forms for constraint in own]
    return minimize(fit + alpha * sum(value for value, _ in forms), constraints)
