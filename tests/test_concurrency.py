"""Ctrl-C, fork and Python threads."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import structsparse as ss
from problems import make_data
from structsparse.penalties import KSupport


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def interrupt(call):
    """Sends Ctrl-C into a call that would otherwise take minutes."""
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize(
    "model",
    [
        ss.SparseRegressor(alpha=1e-9, solver="fista", tol=0, max_iter=10**6),
        ss.KSupportRegressorCV(alphas=5000),
    ],
    ids=repr,
)
def test_ctrl_c_leaves_the_estimator_as_it_was(model):
    X, y = make_data(300, 3000)
    state, pools, threads = dict(vars(model)), blas_threads(), threading.active_count()
    interrupt(lambda: model.fit(X, y))
    assert vars(model) == state
    assert blas_threads() == pools
    assert threading.active_count() <= threads + 1  # the timer may still be ending


def test_ctrl_c_in_a_prox():
    v = np.random.default_rng(0).standard_normal(10**6)
    interrupt(lambda: KSupport(500_000, method="search").prox(v, 1e-3))


def fit_large(seed=0):
    return ss.KSupportRegressor(5).fit(*make_data(300, 4000, seed=seed)).coef_


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_fit_after_fork():
    expected = fit_large()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_allclose(pool.apply_async(fit_large).get(60), expected, atol=1e-4)


def test_fits_from_several_threads():
    expected = [fit_large(seed) for seed in range(4)]
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with ThreadPoolExecutor(4) as pool:
            assert_allclose(list(pool.map(fit_large, range(4))), expected, atol=1e-4)
        assert blas_threads() == before


def test_the_instruction_set_can_be_capped():
    def start(name):
        code = "from structsparse import _core; print(_core.instruction_set())"
        environment = os.environ | {"STRUCTSPARSE_ISA": name}
        return subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        )

    assert start("baseline").stdout == "baseline\n"
    assert "STRUCTSPARSE_ISA must be" in start("avx9").stderr
