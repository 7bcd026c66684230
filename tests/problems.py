"""Random problems, and the objective of a fit recomputed in NumPy."""

import numpy as np
from scipy.special import softmax

import structsparse as ss
from reference.losses import mean_loss

LOSSES = ["squared", "huber", "poisson", "logistic", "multinomial"]
DELTA = 0.5


def make_data(n, d, loss="squared", seed=0, density=1.0, correlation=0.5):
    """Correlated columns with their own means and scales, and a y that depends on a few."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.standard_normal((n, d))
    X += np.sqrt(correlation) * rng.standard_normal((n, 1))
    X = (X + rng.normal(0, 0.5, d)) * rng.uniform(0.5, 2, d) * (rng.random((n, d)) < density)
    used = min(d, 5)
    signal = X[:, :used] @ rng.standard_normal((used, 3))
    signal = (signal - signal.mean(axis=0)) / (signal.std(axis=0) + 1e-9)
    if loss == "poisson":
        return X, rng.poisson(np.exp(0.5 + 0.6 * signal[:, 0].clip(-4, 4))).astype(float)
    if loss == "logistic":
        y = (rng.logistic(size=n) < 1.5 * signal[:, 0]).astype(float)
        y[:4] = [0, 1, 0, 1]
        return X, y
    if loss == "multinomial":
        y = (softmax(signal, axis=1).cumsum(axis=1) < rng.random((n, 1))).sum(axis=1).astype(float)
        y[:6] = [0, 1, 2, 0, 1, 2]
        return X, y
    return X, 2 + signal[:, 0] + 0.5 * rng.standard_t(4, n)


def make_model(loss, penalty=None, alpha=None, **options):
    if loss in ("logistic", "multinomial"):
        return ss.SparseClassifier(penalty, alpha, **options)
    return ss.SparseRegressor(penalty, alpha, loss, **({"delta": DELTA} | options))


def objective(model, X, y, weights=None, offset=0.0, scales=1.0):
    """`scales` are the columns' standard deviations, if the model standardises."""
    fit = mean_loss(model.loss_, X, y, model.coef_, model.intercept_, weights, offset, DELTA)
    return fit + model.alpha_ * np.sum(model.penalty_(model.coef_ * scales))


def path_objectives(path, X, y, penalty, loss="squared"):
    return np.array(
        [
            mean_loss(loss, X, y, coef, intercept, delta=DELTA)
            + alpha * penalty(coef.reshape(-1, X.shape[1])).sum()
            for alpha, coef, intercept in zip(
                path.alphas, path.coefs.toarray(), path.intercepts, strict=True
            )
        ]
    )


def total_loss(point_loss, loss, eta, Y, weights):
    """Summed over the columns of Y, each on the rows where it is not NaN."""
    if loss == "multinomial":
        return weights / weights.sum() @ point_loss(loss, Y, eta, DELTA)
    observed = [np.flatnonzero(~np.isnan(y)) for y in Y.T]
    return sum(
        weights[rows] / weights[rows].sum() @ point_loss(loss, Y[rows, t], eta[rows, t], DELTA)
        for t, rows in enumerate(observed)
    )
