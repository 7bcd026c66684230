"""Every public function and method, on inputs that nothing was tuned on.

Each table of times gives one, and the others as multiples of it.
"""

import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import decomposition, linear_model
from threadpoolctl import threadpool_limits

import structsparse as ss
from structsparse import _core
from timing import best_time, header, peak_megabytes, row, run_sections, show


def make_matrix(rows, columns, density=1.0):
    """Seven hidden factors, heavy tails, and columns with scales of their own."""
    rng = np.random.default_rng(rows + columns)
    X = rng.standard_t(6, (rows, columns))
    X += 0.4 * rng.standard_normal((rows, 7)) @ rng.standard_normal((7, columns))
    X *= rng.uniform(0.7, 1.5, columns)
    return X if density == 1 else X * (rng.random(X.shape) < density)


def make_targets(X, kind):
    rng = np.random.default_rng(0)
    used = min(X.shape[1], 30)
    signals = X[:, :used] @ rng.standard_normal((used, 6))
    signals /= signals.std(axis=0)
    noisy = signals + 0.6 * rng.standard_normal(signals.shape)
    return {
        "real": noisy[:, 0],
        "count": rng.poisson(np.exp(0.6 * signals[:, 0].clip(-4, 4))),
        "binary": noisy[:, 0] > 0,
        "classes": noisy[:, :4].argmax(axis=1),
        "targets": noisy,
    }[kind]


def windows(size):
    return [range(first, min(first + 10, size)) for first in range(0, size - 2, 5)]


def ternary_tree(size):
    return (np.arange(size) - 1) // 3


#: name: the kind of y, and the estimator for a number of features
LINEAR = {
    "lasso": ("real", lambda d: ss.SparseRegressor()),
    "elastic net": ("real", lambda d: ss.SparseRegressor(ss.ElasticNet())),
    "k-support": ("real", lambda d: ss.KSupportRegressor(20)),
    "Huber": ("real", lambda d: ss.SparseRegressor(loss="huber")),
    "Poisson": ("count", lambda d: ss.SparseRegressor(loss="poisson")),
    "logistic": ("binary", lambda d: ss.SparseClassifier()),
    "logistic k-support": ("binary", lambda d: ss.KSupportClassifier(20)),
    "multinomial": ("classes", lambda d: ss.SparseClassifier()),
    "group": ("real", lambda d: ss.SparseRegressor(ss.Group(np.arange(d) // 5))),
    "group ℓ∞": ("real", lambda d: ss.SparseRegressor(ss.Group(np.arange(d) // 5, "linf"))),
    "overlapping": ("real", lambda d: ss.SparseRegressor(ss.OverlappingGroup(windows(d)))),
    "overlapping ℓ∞": (
        "real",
        lambda d: ss.SparseRegressor(ss.OverlappingGroup(windows(d), "linf")),
    ),
    "latent": ("real", lambda d: ss.SparseRegressor(ss.LatentGroup(windows(d)))),
    "tree": ("real", lambda d: ss.SparseRegressor(ss.Tree(ternary_tree(d)))),
    "multi-task": ("targets", lambda d: ss.SparseRegressor(ss.MultiTask())),
    "trace norm": ("targets", lambda d: ss.SparseRegressor(ss.TraceNorm())),
    "reduced rank": ("targets", lambda d: ss.ReducedRankRegressor(3, None)),
    "lasso CV": ("real", lambda d: ss.SparseRegressorCV()),
    "logistic CV": ("binary", lambda d: ss.SparseClassifierCV()),
    "k-support CV": ("real", lambda d: ss.KSupportRegressorCV()),
}
TRANSFORMERS = {
    "dictionary": lambda d: ss.DictionaryLearning(32, max_iter=2),
    "sparse PCA": lambda d: ss.SparsePCA(5),
    "elastic-net PCA": lambda d: ss.ElasticNetPCA(5),
    "cardinality PCA": lambda d: ss.CardinalityPCA(5, 10),
    "structured PCA": lambda d: ss.StructuredPCA(3, (10, d // 10)),
}
#: Those of `other_calls` that fit a model.
OTHER_FITS = "completion", "completion CV", "denoise", "inpaint", "topic tree", "multiple kernels"


def calls_on(X, form=np.asarray, weights=None):
    """Each piece of work on a matrix by name, as a function that makes the call to time."""
    given, d = form(X), X.shape[1]

    def fit(kind, make):
        return partial(make(d).fit, given, make_targets(X, kind), weights)

    def method(name, fitting):
        return partial(getattr(fitting()(), name), given)

    calls = {name: partial(fit, *entry) for name, entry in LINEAR.items()}
    calls["lasso path"] = lambda: partial(
        ss.fit_path, given, make_targets(X, "real"), alphas=50, eps=0.02, sample_weight=weights
    )
    calls["predict"] = partial(method, "predict", calls["lasso"])
    calls["predict_proba"] = partial(method, "predict_proba", calls["multinomial"])
    if weights is None:
        for name, make in TRANSFORMERS.items():
            calls[name] = partial(lambda make: partial(make(d).fit, given), make)
        for name in "dictionary", "sparse PCA":
            calls[f"{name} transform"] = partial(method, "transform", calls[name])
        atoms = X[:64] / np.linalg.norm(X[:64], axis=1, keepdims=True).clip(1e-9)
        calls["codes"] = lambda: partial(ss.sparse_encode, given, atoms)
        calls["pursuit"] = lambda: partial(ss.sparse_encode, given, atoms, n_nonzero=5)
    return calls


def other_calls(size, folder):
    """Work that takes no design matrix. `size` counts entries, cells or pixels."""
    rng = np.random.default_rng(size)
    v, side = rng.standard_t(4, size), int(np.sqrt(size))
    calls = {}
    for penalty in (
        ss.L1(),
        ss.ElasticNet(),
        ss.KSupport(size // 20),
        ss.Group(np.arange(size) // 5),
        ss.OverlappingGroup(windows(size)),
        ss.LatentGroup(windows(size)),
        ss.Tree(ternary_tree(size)),
        ss.MultiTask(),
        ss.TraceNorm(),
        ss.SpectralKSupport(2),
    ):
        name = type(penalty).__name__
        is_matrix = name in ("MultiTask", "TraceNorm", "SpectralKSupport")
        w = v.reshape(10, -1) if is_matrix else v
        calls[f"{name} value"] = partial(penalty, w)
        calls[f"{name} prox"] = partial(penalty.prox, w, 0.3)
        if hasattr(penalty, "dual_norm"):
            calls[f"{name} dual norm"] = partial(penalty.dual_norm, w)

    users = max(size // 50, 10)
    cells = rng.choice(users * 500, size, replace=False)
    left, right = rng.standard_normal((users, 4)), rng.standard_normal((500, 4))
    rows, columns = np.divmod(cells, 500)
    values = (left[rows] * right[columns]).sum(axis=1) + rng.standard_normal(size)
    ratings = sparse.csr_array((values, (rows, columns)), (users, 500))
    completion = ss.MatrixCompletion().fit(ratings)
    file = Path(folder, f"{size}.npz")
    ss.save(completion, file)
    image = np.cumsum(rng.standard_normal((side, side)), axis=0).cumsum(axis=1) / side
    counts = sparse.csr_array(rng.poisson(rng.gamma(0.3, size=(max(size // 100, 5), 100))))
    few = make_matrix(side, 10)
    return calls | {
        "completion": partial(ss.MatrixCompletion().fit, ratings),
        "completion CV": partial(ss.MatrixCompletionCV().fit, ratings),
        "predict_cells": partial(completion.predict_cells, rows, columns),
        "recommend": partial(completion.recommend, 3),
        "completion transform": partial(completion.transform, ratings),
        "save": partial(ss.save, completion, file),
        "load": partial(ss.load, file),
        "denoise": partial(ss.image.denoise, image + 0.1 * rng.standard_normal(image.shape)),
        "inpaint": partial(ss.image.inpaint, image, rng.random(image.shape) < 0.5),
        "topic tree": partial(ss.TopicTree((3, 2)).fit, counts),
        "multiple kernels": partial(
            ss.MultipleKernelRegressor().fit, few, make_targets(few, "real")
        ),
        "groups.grid": partial(ss.groups.grid, (int(size**0.3),) * 2),
        "groups.balanced_tree": partial(ss.groups.balanced_tree, (10, size // 10)),
    }


def measure(call, threads=1, isa="avx512"):
    _core.cap_instruction_set(isa)
    with threadpool_limits(threads):
        first = best_time(call, 0, 1)
        return first if first > 1 else min(first, best_time(call, 0.03, 2))


def _with_duplicates(X):
    X = X.copy()
    X[:, 1::4] = X[:, : X.shape[1] - 1 : 4]
    return X


def _layouts(rows, columns):
    X, thin = make_matrix(rows, columns), make_matrix(rows, columns, 0.05)
    base, thin_base = calls_on(X), calls_on(thin)
    variants = {
        "Fortran": calls_on(X, np.asfortranarray),
        "float32": calls_on(X, np.float32),
        "DataFrame": calls_on(X, lambda X: pd.DataFrame(X).add_prefix("x")),
        "Weights": calls_on(X, weights=np.random.default_rng(0).uniform(0.2, 2, rows)),
        "Duplicates": calls_on(_with_duplicates(X)),
    }
    compressed = calls_on(thin, sparse.csr_array)
    header(
        f"{rows:,} × {columns:,}", "C order", *variants, "AVX2", "Two threads", "5% CSR to dense"
    )
    for name, make in base.items():
        call = make()
        seconds = measure(call)
        ratios = [measure(each[name]()) if name in each else np.nan for each in variants.values()]
        ratios = np.array([*ratios, measure(call, isa="avx2"), measure(call, 2)]) / seconds
        ratios = [*ratios, measure(compressed[name]()) / measure(thin_base[name]())]
        row(name, show(seconds), *("" if np.isnan(each) else f"{each:.2f}" for each in ratios))


def wide(_):
    _layouts(300, 3000)


def tall(_):
    _layouts(10_000, 150)


def growth(_):
    """Ten times the rows, and ten times the columns."""
    small, taller, wider = (
        calls_on(make_matrix(*s)) for s in [(300, 300), (3000, 300), (300, 3000)]
    )
    header("Work", "300 × 300", "10 × the rows", "10 × the columns")
    for name, make in small.items():
        seconds = measure(make())
        row(
            name,
            show(seconds),
            *(f"{measure(each[name]()) / seconds:.1f}" for each in (taller, wider)),
        )


def others(_):
    header("Work", "Size 400", "Size 20,000", "10 × that", "Then AVX2", "Then two threads")
    with tempfile.TemporaryDirectory() as folder:
        tiny, small, large = (other_calls(size, folder) for size in (400, 20_000, 200_000))
        for name, call in large.items():
            seconds, before = measure(call), measure(small[name])
            ratios = measure(call, isa="avx2") / seconds, measure(call, 2) / seconds
            times = show(measure(tiny[name])), show(before), f"{seconds / before:.1f}"
            row(name, *times, *(f"{each:.2f}" for each in ratios))


def _peak_on_matrix(name, shape):
    calls_on(make_matrix(60, 20))[name]()()  # loads the code
    return peak_megabytes(calls_on(make_matrix(*shape))[name]())


def _peak_of_other(name, size):
    with tempfile.TemporaryDirectory() as folder:
        other_calls(400, folder)[name]()
        return peak_megabytes(other_calls(size, folder)[name])


def _in_new_process(peak, *arguments):
    """A forked one, which runs on one thread."""
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return f"{pool.submit(peak, *arguments).result():.1f}"


def memory(_):
    """The peak beyond the input, which includes the result."""
    shapes = (1000, 1000), (10_000, 1000), (1000, 10_000)
    header("Peak beyond X, MB", *(f"{n:,} × {d:,}: {8 * n * d // 10**6} MB" for n, d in shapes))
    for name in calls_on(make_matrix(60, 20)):
        row(name, *(_in_new_process(_peak_on_matrix, name, shape) for shape in shapes))

    sizes = 50_000, 500_000
    header("Peak beyond the input, MB", *(f"Size {size:,}" for size in sizes))
    for name in OTHER_FITS:
        row(name, *(_in_new_process(_peak_of_other, name, size) for size in sizes))


def tiny(_):
    """Where overhead is all, beside scikit-learn's like, each at its defaults but for alpha."""
    X = make_matrix(60, 20)
    y, labels, Y = (make_targets(X, kind) for kind in ("real", "binary", "targets"))
    lasso, atoms = linear_model.Lasso(0.05).fit(X, y), X[:60] / 5
    peers = {
        "lasso": partial(lasso.fit, X, y),
        "elastic net": partial(linear_model.ElasticNet(0.05).fit, X, y),
        "Huber": partial(linear_model.HuberRegressor().fit, X, y),
        "logistic": partial(
            linear_model.LogisticRegression(l1_ratio=1, solver="liblinear").fit, X, labels
        ),
        "multi-task": partial(linear_model.MultiTaskLasso(0.1).fit, X, Y),
        "lasso CV": partial(linear_model.LassoCV(alphas=50).fit, X, y),
        "lasso path": partial(linear_model.lasso_path, X, y, alphas=50, eps=0.02),
        "predict": partial(lasso.predict, X),
        "dictionary": partial(decomposition.MiniBatchDictionaryLearning(32, max_iter=2).fit, X),
        "sparse PCA": partial(decomposition.SparsePCA(5).fit, X),
        "codes": partial(decomposition.sparse_encode, X, atoms),
        "pursuit": partial(
            decomposition.sparse_encode, X, atoms, algorithm="omp", n_nonzero_coefs=5
        ),
    }
    header("60 × 20", "One thread", "Two threads", "scikit-learn")
    for name, make in calls_on(X).items():
        call = make()
        seconds = measure(call)
        with warnings.catch_warnings(action="ignore"):
            peer = f"{measure(peers[name]) / seconds:.1f}" if name in peers else ""
        row(name, show(seconds), f"{measure(call, 2) / seconds:.2f}", peer)


if __name__ == "__main__":
    run_sections(__doc__, [tiny, wide, tall, growth, others, memory])
