"""Low-rank regression and completion, on centred data and with whole matrices."""

import numpy as np


def trace_objective(X, Y, alpha, coef):
    return np.sum((Y - X @ coef.T) ** 2) / (2 * len(X)) + alpha * np.linalg.norm(coef, "nuc")


def trace_by_reweighting(X, Y, alpha, tol):
    """Iteratively reweighted least squares: ‖W‖_tr is the least (tr WᵀD⁻¹W + tr D)/2 over D ≻ 0.

    With D on the targets' side, each ridge problem is diagonal in the eigenvectors of D and XᵀX.
    """
    curvatures, basis = np.linalg.eigh(X.T @ X / len(X))
    pulls = Y.T @ X @ basis / len(X)
    W = pulls / (curvatures + alpha)
    smoothing = scale = np.sum(W**2)
    for _ in range(100_000):
        squares, vectors = np.linalg.eigh(W @ W.T)
        sizes = np.sqrt(squares.clip(0) + smoothing)[:, None]
        W, last = vectors @ (vectors.T @ pulls / (curvatures + alpha / sizes)), W
        smoothing = max(smoothing / 1.02, tol**2 * scale)
        if np.sum((W - last) ** 2) <= tol**2 * scale:
            break
    return W @ basis.T


def reduced_rank(X, Y, rank, alpha):
    """Least squares on rows augmented by the ridge, projected on its fit's singular vectors."""
    X = np.r_[X, np.sqrt(len(Y) * alpha) * np.eye(X.shape[1])]
    W = np.linalg.lstsq(X, np.r_[Y, np.zeros((X.shape[1], Y.shape[1]))], rcond=1e-10)[0]
    top = np.linalg.svd(X @ W)[2][:rank]
    return top.T @ top @ W.T


def completion_objective(rows, columns, values, alpha, left, singular_values, right):
    fitted = sum(
        s * u[rows] * v[columns] for u, s, v in zip(left.T, singular_values, right.T, strict=True)
    )
    return np.sum((values - fitted) ** 2) / 2 + alpha * np.sum(singular_values)


def soft_impute(X, alpha, steps=3000):
    """Accelerated singular value thresholding of a matrix with NaN."""
    M = last = np.zeros(X.shape)
    for step in range(steps):
        ahead = M + step / (step + 3) * (M - last)
        left, values, right = np.linalg.svd(np.where(np.isnan(X), ahead, X), full_matrices=False)
        M, last = left * (values - alpha).clip(0) @ right, M
    return M
