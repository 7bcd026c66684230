"""Runs one Python contender on the job in a folder, once for each tolerance read from stdin.

It may run in an environment of its own, so it needs only NumPy, SciPy and the contender. Each peer
gets X in its favourite layout before the clock starts; structsparse gets it by rows.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse


def by_columns(X):
    return sparse.csc_matrix(X) if sparse.issparse(X) else np.asfortranarray(X)


def structsparse(X, y, job):
    from sklearn.exceptions import ConvergenceWarning

    import structsparse as ss

    warnings.simplefilter("error", ConvergenceWarning)

    name, parameters = job["penalty"]
    penalty = getattr(ss.penalties, name)(**parameters)

    def run(tol):
        path = ss.fit_path(X, y, penalty, job["loss"], job["alphas"], tol=tol)
        return lambda: (path.coefs.toarray(), path.intercepts)

    return run


def adelie(X, y, job):
    import adelie as ad

    X, alphas = by_columns(X), np.array(job["alphas"])
    options = {"alpha": job["l1_ratio"]}
    if "group_sizes" in job:
        options["groups"] = np.cumsum([0, *job["group_sizes"][:-1]])
    family = {"squared": "gaussian", "logistic": "binomial"}.get(job["loss"], job["loss"])
    outputs = job.get("outputs", 1)
    if outputs > 1:  # adelie averages its loss over the outputs
        options["penalty"], alphas = np.ones(X.shape[1]), alphas / outputs
        family = "multigaussian" if y.ndim == 2 else family
        y = np.ascontiguousarray(y if y.ndim == 2 else np.eye(outputs)[y.astype(int)])

    def run(tol):
        matrix = ad.matrix.sparse(X) if sparse.issparse(X) else X
        state = ad.grpnet(
            matrix,
            getattr(ad.glm, family)(y),
            lmda_path=alphas,
            tol=tol,
            irls_tol=tol,
            adev_tol=1,
            ddev_tol=0,
            early_exit=False,
            progress_bar=False,
            **options,
        )
        return lambda: (
            state.betas.toarray().reshape(-1, X.shape[1], outputs).swapaxes(1, 2),
            state.intercepts,
        )

    return run


def _centered(X, y):
    """What scikit-learn's estimators hand to their path functions."""
    means = np.asarray(X.mean(axis=0)).ravel()
    if sparse.issparse(X):
        return X, y - y.mean(axis=0), means, {"X_offset": means, "X_scale": np.ones_like(means)}
    return X - means, y - y.mean(axis=0), means, {}


def _descent_path(path, X, y, job, **options):
    X = by_columns(X)

    def run(tol):
        centered, target, means, extra = _centered(X, y)
        alphas, ratio = np.array(job["alphas"]), job["l1_ratio"]
        coefs = path(centered, target, alphas=alphas, l1_ratio=ratio, tol=tol, **options, **extra)[
            1
        ]
        return lambda: (np.moveaxis(coefs, -1, 0), y.mean(axis=0) - (means @ coefs).T)

    return run


def sklearn(X, y, job):
    from sklearn.linear_model import enet_path

    return _descent_path(enet_path, X, y, job, max_iter=100_000, copy_X=False)


def celer(X, y, job):
    from celer import celer_path

    if "group_sizes" in job:
        groups = {"groups": job["group_sizes"], "weights": np.sqrt(job["group_sizes"])}
        return _descent_path(
            celer_path, X, y, job, pb="grouplasso", max_iter=200, prune=True, **groups
        )
    return _descent_path(celer_path, X, y, job, pb="lasso", max_iter=200, prune=True)


def skglm(X, y, job):
    from skglm.datafits import LogisticGroup, QuadraticGroup
    from skglm.penalties import WeightedGroupL2
    from skglm.solvers import GroupBCD, GroupProxNewton

    X, sizes = by_columns(X), job["group_sizes"]
    groups = np.cumsum([0, *sizes], dtype=np.int32), np.arange(X.shape[1], dtype=np.int32)
    is_logistic = job["loss"] == "logistic"
    datafit, method = (
        (LogisticGroup, GroupProxNewton) if is_logistic else (QuadraticGroup, GroupBCD)
    )
    y = 2 * y - 1 if is_logistic else y

    def run(tol, alphas=job["alphas"]):
        solver = method(tol=tol, fit_intercept=True, max_iter=1000)
        fits = [np.zeros(X.shape[1] + 1)]
        for alpha in alphas:
            penalty = WeightedGroupL2(alpha, np.sqrt(sizes), *groups)
            start = fits[-1].copy()
            fits.append(
                solver.solve(X, y, datafit(*groups), penalty, start, X @ start[:-1] + start[-1])[0]
            )
        return lambda: (np.array(fits)[1:, :-1], np.array(fits)[1:, -1])

    run(1e-3, job["alphas"][:8])  # compiles
    return run


def lars(X, y, job):
    from sklearn.linear_model import lars_path

    X = by_columns(X)

    def run(tol):
        centered, target, means, _ = _centered(X, y)
        knots, _, coefs = lars_path(
            centered,
            target,
            Gram="auto",
            method="lasso",
            alpha_min=job["alphas"][-1],
            max_iter=100_000,
            copy_X=False,
        )

        def result():
            at = np.array([np.interp(job["alphas"], knots[::-1], row[::-1]) for row in coefs])
            return at.T, y.mean() - means @ at

        return result

    return run


def main():
    warnings.simplefilter("ignore")
    contender, folder = sys.argv[1], Path(sys.argv[2])
    job = json.loads((folder / "job.json").read_text())
    X = sparse.load_npz(folder / "X.npz") if job["sparse"] else np.load(folder / "X.npy")
    y = np.fromfile(folder / "y").reshape(-1, X.shape[0]).T
    run = globals()[contender](X, y[:, 0] if y.shape[1] == 1 else y, job)
    print("ready", flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        result = run(float(line))
        seconds = time.perf_counter() - start
        for name, values in zip(("coefs", "intercepts"), result(), strict=True):
            np.ascontiguousarray(values, float).tofile(folder / name)
        print(seconds, flush=True)


if __name__ == "__main__":
    main()
