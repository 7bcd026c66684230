"""The same penalties and losses in CVXPY, the oracle for every fit."""

import cvxpy as cp
import numpy as np
from scipy.special import xlogy
from sklearn.base import clone

from structsparse import penalties

from . import structured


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


def _groups(penalty, size):
    """Each group with its weight, and the features that are in none and must be zero."""
    groups = penalty.groups
    if np.isscalar(groups[0]):
        groups = [np.flatnonzero(np.equal(groups, label)) for label in np.unique(groups)]
    groups = [np.array(group) for group in groups]
    is_linf = penalty.get_params().get("norm") == "linf"
    weights = [1 if is_linf else np.sqrt(len(group)) for group in groups]
    pairs = list(zip(groups, weights if penalty.weights is None else penalty.weights, strict=True))
    left = np.setdiff1d(np.arange(size), np.concatenate(groups))
    if penalty.ungrouped == "singleton":
        pairs += [(np.array([j]), 1) for j in left]
    return pairs, left if penalty.ungrouped in ("drop", "free") else left[:0]


def _sum_of_norms(w, pairs, norm, member_weights=None):
    order = "inf" if norm == "linf" else 2
    scaled = [
        cp.multiply(1 if member_weights is None else member_weights[i], w[group])
        for i, (group, _) in enumerate(pairs)
    ]
    value = sum(
        weight * cp.norm(part, order)
        for part, (_, weight) in zip(scaled, pairs, strict=True)
        if weight < np.inf
    )
    return value, [w[group] == 0 for group, weight in pairs if weight == np.inf]


def _group(penalty, w):
    pairs, left = _groups(penalty, w.size)
    value, constraints = _sum_of_norms(
        w, pairs, penalty.norm, getattr(penalty, "member_weights", None)
    )
    if penalty.ungrouped == "drop" and left.size:
        constraints.append(w[left] == 0)
    ratio = getattr(penalty, "l1_ratio", 0)
    return (1 - ratio) * value + ratio * sum(cp.norm1(w[group]) for group, _ in pairs), constraints


def _latent_group(penalty, w):
    pairs, left = _groups(penalty, w.size)
    pairs += [(left, 0)] * (penalty.ungrouped == "free" and left.size > 0)
    parts = [(group, weight, cp.Variable(len(group))) for group, weight in pairs if weight < np.inf]
    total = sum(np.eye(w.size)[:, group] @ part for group, _, part in parts)
    return sum(weight * cp.norm(part) for _, weight, part in parts), [total == w]


def _tree(penalty, w):
    groups = structured.subtrees(penalty.parents, penalty.nodes)
    weights = np.ones(len(groups)) if penalty.weights is None else penalty.weights
    value, constraints = _sum_of_norms(w, list(zip(groups, weights, strict=True)), penalty.norm)
    return value, constraints + [w >= 0] * penalty.positive


FORMS = {
    penalties.Group: _group,
    penalties.OverlappingGroup: _group,
    penalties.LatentGroup: _latent_group,
    penalties.Tree: _tree,
    penalties.L1: _elastic_net,
    penalties.ElasticNet: _elastic_net,
    penalties.KSupport: _k_support,
}


def penalty_form(penalty, w):
    """An expression whose least value under the constraints is the penalty of w."""
    return FORMS[type(penalty)](penalty, w)


def _spectral_k_support(penalty, W):
    """As for vectors, with a matrix 0 ⪯ Θ ⪯ I on the targets' side."""
    theta, bounds = (cp.Variable((size, size), symmetric=True) for size in W.shape)
    scale = 1 if penalty.squared else cp.Variable()
    constraints = [
        cp.bmat([[theta, W], [W.T, bounds]]) >> 0,
        theta << scale * np.eye(W.shape[0]),
        cp.trace(theta) <= penalty.k * scale,
    ]
    return (cp.trace(bounds) + (0 if penalty.squared else scale)) / 2, constraints


def widened(penalty, count, size):
    """For a penalty across targets, the same one on the flattened matrix."""
    wide = clone(penalty)
    if isinstance(penalty, penalties.Tree):
        wide.nodes = np.tile(np.arange(size), count)
    else:
        wide.groups = [
            (group + size * np.arange(count)[:, None]).ravel()
            for group, _ in _groups(penalty, size)[0]
        ]
    return wide


def matrix_form(penalty, W):
    """`penalty_form` for a matrix of (targets, features)."""
    if isinstance(penalty, penalties.MultiTask):
        weights = np.ones(W.shape[1]) if penalty.weights is None else penalty.weights
        return _sum_of_norms(W.T, list(enumerate(weights)), penalty.norm)
    if isinstance(penalty, penalties.TraceNorm):
        return cp.normNuc(W), []
    if isinstance(penalty, penalties.SpectralKSupport):
        return _spectral_k_support(penalty, W)
    if getattr(penalty, "across_targets", False):
        return penalty_form(widened(penalty, *W.shape), cp.vec(W, "C"))
    forms = [penalty_form(penalty, W[output]) for output in range(W.shape[0])]
    return sum(value for value, _ in forms), [each for _, own in forms for each in own]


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
    value, constraints = matrix_form(penalty, w)
    return minimize(
        weights / weights.sum() @ pointwise_loss(loss, y, eta, delta) + alpha * value, constraints
    )
