"""The k-support norm from its variational form: N(w)² = min Σ wᵢ²/θᵢ over 0 ≤ θ ≤ 1, Σθ ≤ k."""

import numpy as np


def shares(v, k, c=0.0):
    """The optimal θ = clip(t·|v| − c, 0, 1), with t interpolated between sorted breakpoints."""
    size = np.abs(v)
    if np.count_nonzero(size) <= k:
        return (size > 0).astype(float)
    positive = size[size > 0]
    points = np.concatenate([c / positive, (1 + c) / positive])
    order = np.argsort(points)
    points = points[order]
    # Summed from the far end, where the slopes are tiny and the steps between points huge.
    slopes = np.cumsum(np.concatenate([-positive, positive])[order][::-1])[::-1]
    totals = np.concatenate([[0], np.cumsum(slopes[1:] * np.diff(points))])
    return np.clip(np.interp(k, totals, points) * size - c, 0, 1)


def norm(w, k):
    theta = shares(w, k)
    return np.sqrt(np.sum(w[theta > 0] ** 2 / theta[theta > 0]))


def dual_norm(u, k):
    return np.linalg.norm(np.sort(np.abs(u))[-k:])


def prox_squared(v, k, step):
    theta = shares(v, k, step)
    return v * theta / (theta + step)
