"""The model selection of Argyriou, Foygel and Srebro (2012), which three examples share.

The protocols are as recalled, not as read from the paper. It minimises ½‖y − Xw‖² + λ·Ω(w), so its
λ is our alpha times the number of rows.
"""

import numpy as np

import structsparse as ss

EXPONENTS = np.arange(5, -16, -1)


def paper_grids(n_rows, n_features):
    """For each method, its (penalty, alphas) pairs: λ in 10^(−15…5), and k in 1…n_features."""
    alphas = 10.0**EXPONENTS / n_rows
    # λ₁‖w‖₁ + λ₂‖w‖² over the square grid, as one path for each ratio λ₂/λ₁.
    elastic = []
    for shift in range(1 - len(EXPONENTS), len(EXPONENTS)):
        total = 1 + 2 * 10.0**shift
        on_grid = np.isin(EXPONENTS + shift, EXPONENTS)
        elastic.append((ss.ElasticNet(1 / total), alphas[on_grid] * total))
    return {
        "lasso": [(ss.L1(), alphas)],
        "elastic net": elastic,
        "k-support": [(ss.KSupport(k), alphas) for k in range(1, n_features + 1)],
    }


def select(grid, X, y, train, validation, **options):
    """The (penalty, coefficients, intercept) from `train` with the least error on `validation`."""
    X_train, X_validation = X[train], X[validation]
    best, least = None, np.inf
    for penalty, alphas in grid:
        path = ss.fit_path(X_train, y[train], penalty, alphas=alphas, **options)
        coefs = path.coefs.toarray()
        errors = np.mean(
            (X_validation @ coefs.T + path.intercepts - y[validation, None]) ** 2, axis=0
        )
        if errors.min() < least:
            least = errors.min()
            best = penalty, coefs[errors.argmin()], path.intercepts[errors.argmin()]
    return best


def standard_error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values))
