"""Races the principal components against the peers, on one thread. Set up as race.py."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import spams
from sklearn.decomposition import SparsePCA
from threadpoolctl import threadpool_limits

import structsparse as ss
import workloads
from contest import PEERS, Process
from timing import best_time, header, row, run_sections, show


def sparse_pca(data):
    """We run at the default tol. A peer stops within 1e-3 of the null objective of the best."""
    header(
        "20 components",
        "Objective",
        "Ours",
        "SPAMS",
        "Ratio",
        "scikit-learn",
        "Ratio",
    )
    for name, alpha in ("faces_orl", 0.3), ("all_leukemia", 1.0):
        X = workloads.raw(name, data)
        row(name, *_race_sparse_pca(X - X.mean(axis=0), alpha))


def _race_sparse_pca(X, alpha):
    def objective(U):
        """With the best components for these scores."""
        V = ss.sparse_encode(X.T, U.T, alpha=alpha)
        return (np.sum((X.T - V @ U.T) ** 2) / 2 + alpha * np.abs(V).sum()) / (np.sum(X**2) / 2)

    def scores_for(V):
        U = np.linalg.lstsq(V.T, X.T)[0].T
        gram, products = V @ V.T, X @ V.T
        for j in np.tile(np.flatnonzero(gram.diagonal()), 30):
            U[:, j] += (products[:, j] - U @ gram[j]) / gram[j, j]
            U[:, j] /= max(np.linalg.norm(U[:, j]), 1)
        return U

    def ours(tol):
        model = ss.SparsePCA(20, alpha=alpha, tol=tol).fit(X)
        return lambda: scores_for(model.components_ * model.strengths_[:, None])

    def train_dl(steps, columns=np.asfortranarray(X)):  # noqa: B008
        U = spams.trainDL(columns, K=20, lambda1=alpha, iter=steps, numThreads=1, verbose=False)
        return lambda: U

    def scikit_learn(tol):
        model = SparsePCA(20, alpha=alpha, tol=tol, method="cd", random_state=0).fit(X)
        return lambda: model.error_[-1] / (np.sum(X**2) / 2)

    def quickest(solve, ladder, judge):
        for setting in ladder:
            start = time.perf_counter()
            result = solve(setting)
            seconds = time.perf_counter() - start
            if judge(result()) <= best + 1e-3:
                break
        return min(
            seconds, best_time(partial(solve, setting), 0, 2) if seconds < 10 else seconds
        ), judge(result())

    best = min(objective(ours(1e-7)()), objective(train_dl(2000)()))
    own, spam, sk = (
        quickest(ours, [1e-6], objective),
        quickest(train_dl, [round(10 * 1.5**i) for i in range(14)], objective),
        quickest(scikit_learn, 10.0 ** -np.arange(3, 8), float),
    )
    values = ", ".join(f"{each[1]:.4f}" for each in (own, spam, sk))
    return (
        values,
        show(own[0]),
        show(spam[0]),
        f"{spam[0] / own[0]:.1f}×",
        show(sk[0]),
        f"{sk[0] / own[0]:.0f}×",
    )


def elastic_net_pca(data):
    """Both stop when no loading changes by 1e-3. R's objective has XᵀX for the covariance."""
    header("ElasticNetPCA", "Ours", "R's elasticnet", "Ratio", "Largest difference")
    pitprops = np.loadtxt(
        Path(data) / "pitprops/pitprops.csv", delimiter=",", skiprows=1, usecols=range(1, 14)
    )
    genes = workloads.raw("all_leukemia", data)
    genes = genes[:, np.argsort(-genes.var(axis=0))[:300]]
    for name, X, l1, l2 in (
        ("pitprops", pitprops, [0.06, 0.16, 0.1, 0.5, 0.5, 0.5], 1e-6),
        ("all_leukemia, 300 genes", genes, [4.0, 2.0, 2.0], 1.0),
    ):
        is_gram = name == "pitprops"
        model = ss.ElasticNetPCA(len(l1), l1, l2, is_gram)
        ours = best_time(partial(model.fit, X))
        with tempfile.TemporaryDirectory() as folder:
            for file, values in {"X": X, "l1": l1, "l2": l2}.items():
                (np.array(values) * (1 if is_gram or file == "X" else len(X) - 1)).tofile(
                    Path(folder, file)
                )
            command = [
                os.environ.get("RSCRIPT", "Rscript"),
                PEERS / "spca.R",
                folder,
                str(X.shape[1]),
                "Gram" if is_gram else "predictor",
            ]
            with Process(command) as process:
                peer = min(process.time(1e-3, None) for _ in range(3))
            loadings = np.fromfile(Path(folder, "loadings")).reshape(model.components_.shape)
        row(
            name,
            show(ours),
            show(peer),
            f"{peer / ours:.0f}×",
            f"{np.abs(np.abs(loadings) - np.abs(model.components_)).max():.3f}",
        )


def relaxation(data):
    header(
        "DSPCA on all_leukemia's correlations", "Count", "Bound", "Ours", "CVXPY with SCS", "Ratio"
    )
    genes = workloads.raw("all_leukemia", data)
    genes = genes[:, np.argsort(-genes.var(axis=0))]
    for p, count in (100, 5), (100, 20), (1000, 20):
        C = np.corrcoef(genes[:, :p].T)
        model = ss.CardinalityPCA(1, count, "sdp", True)
        ours = best_time(partial(model.fit, C), 0, 3 if p == 100 else 1)
        peer = _time_scs(C, count, model.upper_bound_[0]) if p == 100 else np.nan
        row(
            f"p = {p:,}",
            count,
            f"{model.upper_bound_[0]:.3f} for {model.explained_variance_[0]:.3f}",
            show(ours),
            *((show(peer), f"{peer / ours:.0f}×") if p == 100 else ("", "")),
        )


def _time_scs(C, count, bound):
    def solve(eps):
        Z = cp.Variable(C.shape, PSD=True)
        return cp.Problem(
            cp.Maximize(cp.trace(C @ Z)), [cp.trace(Z) == 1, cp.sum(cp.abs(Z)) <= count]
        ).solve(cp.SCS, eps=eps)

    eps = next(eps for eps in 10.0 ** -np.arange(2, 8, 0.5) if abs(solve(eps) / bound - 1) <= 2e-3)
    return best_time(partial(solve, eps))


def structured_scaling(data):
    header("StructuredPCA, convex, 5 components of 20 rows", "A round", "ns a cell and component")
    for side in 50, 150, 450:
        X = np.random.default_rng(0).standard_normal((20, side**2))
        model = ss.StructuredPCA(5, (side, side), "convex", tol=1e-4)
        seconds = best_time(partial(model.fit, X), 0, 1) / model.n_iter_
        row(f"{side} × {side}", show(seconds), f"{seconds / side**2 / 5 * 1e9:.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(__doc__, [sparse_pca, elastic_net_pca, relaxation, structured_scaling])
