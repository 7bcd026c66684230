"""Times whole fits through Python: overheads, threads, memory, and FISTA in NumPy."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import Lasso
from threadpoolctl import threadpool_limits

import structsparse as ss
import workloads
from race import k_support_job, separable_job
from reference import k_support
from reference.fista import least_squares_fista
from timing import best_time, header, megabytes, row, run_sections, show


def in_new_process(call):
    code = f"import fits; print(*fits.{call})"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent)
    return [float(word) for word in output.split()]


def small_fit_times(number):
    X = np.random.default_rng(0).standard_normal((100, 20))
    y = X[:, :5].sum(axis=1) + np.random.default_rng(1).standard_normal(100)
    model = small_models()[number]
    fit = partial(model.fit, X, y > 0 if hasattr(model, "class_weight") else y)
    return best_time(fit, 0, 1), best_time(fit)


def small_models():
    return [
        Lasso(0.05),
        ss.SparseRegressor(alpha=0.05),
        ss.KSupportRegressor(5),
        ss.SparseClassifier(),
    ]


def small_fit(data):
    header("One fit at 100 × 20", "First call", "Later calls")
    for number, model in enumerate(small_models()):
        row(f"`{model}`", *map(show, in_new_process(f"small_fit_times({number})")))


def cross_validation(data):
    header("Cross-validation", "Data", "One core", "Two cores", "Ratio", "Choice")
    for model, name, runs in [
        (ss.KSupportRegressorCV(), "riboflavin", 3),
        (ss.KSupportRegressorCV(), "vandevijver", 3),
        (ss.SparseRegressorCV(), "vandevijver", 3),
        (ss.SparseRegressorCV(), "square", 3),
        (ss.SparseClassifierCV(), "wide", 3),
    ]:
        loss = "logistic" if hasattr(model, "class_weight") else "squared"
        fit = partial(model.fit, *workloads.load(name, loss, data))
        times = []
        for threads in 1, 2:
            with threadpool_limits(threads):
                times.append(best_time(fit, 0, runs))
        choice = f"`{model.penalty_}`, {np.count_nonzero(model.coef_):,} non-zeros"
        row(f"`{model}`", name, *map(show, times), f"{times[0] / times[1]:.2f}×", choice)


def large_search(data):
    header("Cross-validation", "Data", "All cores", "Choice")
    model = ss.KSupportRegressorCV()
    seconds = best_time(partial(model.fit, *workloads.load("20newsgroups", "squared", data)), 0, 1)
    row(f"`{model}`", "20newsgroups", show(seconds), f"k = {model.k_}")


def memory_use(kind):
    rng = np.random.default_rng(0)
    if kind == "sparse":
        # Built in place, so that making X sets no peak of its own.
        n, d, per_row = 10**4, 10**6, 1000
        columns = rng.integers(0, d // per_row, (n, per_row), np.int32)
        columns += np.arange(0, d, d // per_row, np.int32)
        starts = np.arange(0, n * per_row + 1, per_row, np.int32)
        X = sparse.csr_array((rng.random(n * per_row), columns.ravel(), starts), (n, d))
        size = X.data.nbytes + X.indices.nbytes
    else:
        X = rng.standard_normal((1000, 10**5), np.dtype(kind))
        size = X.nbytes
    coef = np.zeros(X.shape[1], X.dtype)
    coef[rng.choice(X.shape[1], 50)] = 1
    y = X @ coef
    y += 0.1 * y.std() * rng.standard_normal(len(y))
    before = megabytes("VmRSS")
    ss.fit_path(
        X,
        y,
        ss.KSupport(50),
        alphas=50,
        eps=1e-3,
        sample_weight=rng.random(len(y)),
        standardize=True,
    )
    return size / 1e6, megabytes("VmHWM") - before


def memory(data):
    header("k-support path, weighted and standardised", "X, MB", "Peak beyond X, MB")
    for kind, shape in ("float64", "10³ × 10⁵"), ("float32", "10³ × 10⁵"), ("sparse", "10⁴ × 10⁶"):
        size, extra = in_new_process(f"memory_use({kind!r})")
        row(f"{kind}, {shape}", f"{size:.0f}", f"{extra:.0f}")


def numpy_fista_path(job, best, deadline):
    """Seconds until each alpha is within 1e-6 of `best`, which FISTA is told, or the deadline."""
    X, y, k = job.X - job.X.mean(axis=0), job.y - job.y.mean(), job.penalty[1]["k"]
    lipschitz, w = np.linalg.norm(X, 2) ** 2 / len(y), np.zeros(X.shape[1])
    start = time.perf_counter()
    for alpha, least in zip(job.alphas, best, strict=True):

        def is_done(w, alpha=alpha, least=least):
            excess = np.mean((y - X @ w) ** 2) / 2 + alpha * job.value(w) - least
            return excess <= 1e-6 * job.null_objective or time.perf_counter() - start > deadline

        w = least_squares_fista(
            X, y, lambda v, step: k_support.prox_squared(v, k, step), alpha, w, lipschitz, is_done
        )
    return time.perf_counter() - start


def against_numpy_fista(data):
    """FISTA is stopped at 300 times our time."""
    header("k-support path", "k", "Ours, default tol", "FISTA in NumPy", "Ratio")
    for name in "riboflavin", "vandevijver":
        rival = separable_job(*workloads.load(name, "squared", data), "squared", 0.5)
        for k in 10, 100:
            job = k_support_job(rival, k)
            fit = partial(ss.fit_path, job.X, job.y, ss.KSupport(k), alphas=job.alphas)
            exact = fit(tol=1e-9)
            with threadpool_limits(1):
                ours = best_time(fit)
                plain = numpy_fista_path(
                    job, job.objectives(exact.coefs.toarray(), exact.intercepts), 300 * ours
                )
            sign = "over " * (plain > 300 * ours)
            row(name, k, show(ours), sign + show(plain), f"{sign}{min(plain / ours, 300):.0f}×")


if __name__ == "__main__":
    run_sections(__doc__, [small_fit, against_numpy_fista, cross_validation, memory, large_search])
