import numpy as np


def least_squares_fista(X, y, prox, alpha, start, lipschitz, is_done):
    """Restarted FISTA on ‖y − Xw‖²/(2n) + alpha·Ω(w). Asks `is_done(w)` every ten steps."""
    w, ahead, theta = start, start, 1.0
    while not is_done(w):
        for _ in range(10):
            descent = X.T @ (y - X @ ahead) / len(y)
            following = prox(ahead + descent / lipschitz, alpha / lipschitz)
            if (ahead - following) @ (following - w) > 0:
                theta = 1.0
            next_theta = (1 + np.sqrt(1 + 4 * theta**2)) / 2
            ahead = following + (theta - 1) / next_theta * (following - w)
            w, theta = following, next_theta
    return w
