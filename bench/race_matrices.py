"""Races multi-task, low-rank and completion fits against the peers. Set up as race.py."""

import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import structsparse as ss
import workloads
from contest import PEERS, Job, Process, climb, half_decades, race, time_to_accuracy
from race import COUNT, PATH_COLUMNS, report
from reference import low_rank
from timing import best_time, header, megabytes, row, run_sections, show


def multi_task_paths(data):
    header(*PATH_COLUMNS)
    for loss, names in {
        "squared": ["mice_eqtl", "yeast_cellcycle", "wide", "square", "collinear"],
        "multinomial": ["faces_orl", "wide", "square", "20newsgroups"],
    }.items():
        for name in names:
            X, y = workloads.load(name, "targets" if loss == "squared" else loss, data)
            top = ss.fit_path(X, y, ss.MultiTask(), loss, 1)
            job = Job(
                X,
                y,
                loss,
                top.alphas[0] * np.geomspace(1, 0.05, COUNT),
                ("MultiTask", {}),
                lambda w, d=X.shape[1]: np.linalg.norm(w.reshape(-1, d), axis=0).sum(),
                top.null_objective,
                {"l1_ratio": 1.0, "outputs": top.intercepts.shape[1]},
            )
            peers = ["glmnet", "adelie"] + ["sklearn"] * (loss == "squared")
            times = race(job, ["structsparse", *peers])
            report(f"{loss} multi-task/{name}", times, times)


def against_spams(data):
    header("Path of 20 alphas to 0.05", "Data", "Ours", "SPAMS", "Ratio")
    for name in "mice_eqtl", "yeast_cellcycle", "square":
        X, Y = workloads.load(name, "targets", data)
        for penalty, regul in (ss.TraceNorm(), "trace-norm"), (ss.MultiTask("linf"), "l1linf"):
            times = _race_spams(X - X.mean(axis=0), Y - Y.mean(axis=0), penalty, regul)
            row(f"`{penalty}`", name, *map(show, times), f"{times[1] / times[0]:.1f}×")


def _race_spams(X, Y, penalty, regul):
    import spams

    fit = partial(ss.fit_path, X, Y, penalty, alphas=20, eps=0.05)
    path, by_columns = fit(tol=1e-9), (np.asfortranarray(Y), np.asfortranarray(X))

    def excess(coefs):
        return max(objectives(coefs) - objectives(path.coefs)) / path.null_objective

    def objectives(coefs):
        matrices = (coefs if isinstance(coefs, np.ndarray) else coefs.toarray()).reshape(
            20, Y.shape[1], -1
        )
        losses = [np.sum((X @ W.T - Y) ** 2) / (2 * len(X)) for W in matrices]
        return losses + path.alphas * [penalty(W) for W in matrices]

    def peer(tol):
        coefs = [np.zeros((X.shape[1], Y.shape[1]), order="F")]
        options = {"loss": "square", "regul": regul, "max_it": 10**5, "numThreads": 1, "tol": tol}
        for alpha in path.alphas:
            coefs.append(spams.fistaFlat(*by_columns, coefs[-1], lambda1=len(X) * alpha, **options))
        return np.array([W.T for W in coefs[1:]])

    return time_to_accuracy(lambda tol: fit(tol=tol).coefs, excess), time_to_accuracy(peer, excess)


def against_reweighting(data):
    header("One trace-norm fit", "Ours", "Reweighted least squares in NumPy", "Ratio")
    X, Y = workloads.load("yeast_cellcycle", "targets", data)
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    model = ss.SparseRegressor(ss.TraceNorm(), tol=1e-9).fit(X, Y)
    objective = partial(low_rank.trace_objective, X, Y, model.alpha_)
    best, null = objective(model.coef_), objective(0 * model.coef_)
    times = [
        time_to_accuracy(solve, lambda W: (objective(W) - best) / null)
        for solve in (
            lambda tol: model.set_params(tol=tol).fit(X, Y).coef_,
            partial(low_rank.trace_by_reweighting, X, Y, model.alpha_),
        )
    ]
    row("yeast_cellcycle", *map(show, times), f"{times[1] / times[0]:.1f}×")


def completion(data):
    """Both get the values less our offsets. softImpute is also told the rank."""
    header("Completion", "alpha", "Rank", "Ours", "Ours, default tol", "softImpute", "Ratio")
    for name, alpha in ("movielens", 18.0), ("jester", 700.0):
        rows, columns, values = workloads.ratings(name, data)
        baseline = ss.MatrixCompletion(1e9).fit_cells(rows, columns, values)
        values = values - baseline.predict_cells(rows, columns)
        rank, ours, default, peer = _race_soft_impute(rows, columns, values, alpha)
        row(name, alpha, rank, show(ours), show(default), show(peer), f"{peer / ours:.1f}×")


def _race_soft_impute(rows, columns, values, alpha):
    def fit(tol):
        model = ss.MatrixCompletion(alpha, center=False, tol=tol).fit_cells(rows, columns, values)
        return model.row_factors_, model.singular_values_, model.column_factors_

    def excess(svd):
        return (objective(*svd) - least) / (values @ values / 2)

    objective = partial(low_rank.completion_objective, rows, columns, values, alpha)
    best = fit(1e-8)
    least, rank = objective(*best), len(best[1])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, array in {"rows": rows, "columns": columns, "values": values}.items():
            array.astype(float).tofile(folder / file)

        def peer_excess():
            u, d, v = (np.fromfile(folder / part) for part in "udv")
            return excess((u.reshape(len(d), -1).T, d, v.reshape(len(d), -1).T))

        command = [
            os.environ.get("RSCRIPT", "Rscript"),
            PEERS / "soft_impute.R",
            folder,
            str(alpha),
            str(rank + 2),
        ]
        with Process(command) as process:
            peer = climb(process, half_decades(5, 14), peer_excess, 600)
    return rank, time_to_accuracy(fit, excess), best_time(partial(fit, 1e-6)), peer


def _complete(count, threads):
    X = workloads.synthetic_ratings(count, count // 100, 10**4)
    model = ss.MatrixCompletion(0.7 * (np.sqrt(count / 10**4) + 10))
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.perf_counter()
    with threadpool_limits(threads):
        model.fit(X)
    return time.perf_counter() - start, megabytes("VmHWM") - before, model.rank_, model.n_iter_


def completion_at_scale(data):
    """One run each, in a process of its own."""
    header("Ratings", "Shape", "Rank", "One core", "µs a rating", "Two cores", "Ratio", "Peak, MB")
    for count in 2_500_000, 10**7:
        results = []
        for threads in 1, 2:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                results.append(pool.submit(_complete, count, threads).result())
        (one, peak, rank, _), (two, *_) = results
        cells = show(one), f"{one / count * 1e6:.1f}", show(two), f"{one / two:.2f}×", f"{peak:.0f}"
        row(f"{count:,}", f"{count // 100:,} × 10,000", rank, *cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(
            __doc__,
            [multi_task_paths, against_spams, against_reweighting, completion, completion_at_scale],
        )
