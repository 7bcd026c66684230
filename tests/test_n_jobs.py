"""Cross-validation gives one result on every joblib backend, and shares the cores."""

import os

import joblib
import numpy as np
import pytest
from sklearn.base import clone

import structsparse as ss
from catalog import OVERLAPS, SIZE
from problems import make_data
from structsparse import _core

MODELS = [
    ss.SparseClassifierCV([ss.L1(), ss.LatentGroup(OVERLAPS)], 6),
    ss.KSupportClassifierCV(2, 4, eps=0.01, scoring="roc_auc"),
]


def scores(model, **options):
    X, y = make_data(500, SIZE, "logistic")
    return clone(model).set_params(**options).fit(X, y).cv_results_["mean_test_score"]


@pytest.mark.parametrize("backend", ["threading", "sequential", "loky", "multiprocessing", "dask"])
def test_any_backend_gives_the_same_scores(backend, request):
    if backend == "dask":
        request.getfixturevalue("client")
    for model in MODELS:
        with joblib.parallel_config(backend):
            found = scores(model, n_jobs=2, verbose=True)
        np.testing.assert_allclose(found, scores(model, n_jobs=1), rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_completion_ends_at_the_same_alpha_in_other_processes(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 20)) + rng.normal(size=(30, 20))
    with joblib.parallel_config("loky"):
        found = ss.MatrixCompletionCV(n_jobs=2).fit(X)
    for name, column in ss.MatrixCompletionCV().fit(X).cv_results_.items():
        np.testing.assert_allclose(found.cv_results_[name], column, rtol=1e-9)


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_jobs_run_where_asked_and_share_the_cores(backend, request):
    if backend == "dask":
        request.getfixturevalue("client")
    here = os.getpid()
    with joblib.parallel_config(backend, n_jobs=2):
        threads = scores(MODELS[0], alphas=[0.1], scoring=lambda *_: _core.max_threads())
        is_here = scores(MODELS[0], alphas=[0.1], scoring=lambda *_: os.getpid() == here)
    assert (threads <= max(joblib.cpu_count() // 2, 1)).all()
    assert (is_here == (backend == "threading")).all()


@pytest.mark.parametrize("n_jobs, error", [(0, ValueError), (1.5, TypeError), ("all", TypeError)])
def test_bad_n_jobs(n_jobs, error):
    with pytest.raises(error, match="n_jobs"):
        scores(MODELS[0], n_jobs=n_jobs)
