"""Half deviances, one for each row. Class labels are 0, 1, …"""

import numpy as np
from scipy.special import logsumexp, xlogy


def pointwise(loss, y, eta, delta=1.0):
    if loss == "squared":
        return (y - eta) ** 2 / 2
    if loss == "huber":
        size = np.abs(y - eta)
        return np.where(size <= delta, size**2 / 2, delta * (size - delta / 2))
    if loss == "poisson":
        return np.exp(eta) - y + xlogy(y, y) - y * eta
    if loss == "logistic":
        return np.logaddexp(0, eta) - y * eta
    return logsumexp(eta, axis=1) - eta[np.arange(len(y)), y.astype(int)]


def mean_loss(loss, X, y, coef, intercept, weights=None, offset=0.0, delta=1.0):
    """`coef` is flat, with one run of features for each output."""
    eta = X @ np.reshape(coef, (-1, X.shape[1])).T + intercept
    if np.ndim(y) == 2:
        return np.average(pointwise(loss, y, eta + offset, delta), 0, weights).sum()
    eta = eta if loss == "multinomial" else eta[:, 0]
    return np.average(pointwise(loss, y, eta + offset, delta), weights=weights)
