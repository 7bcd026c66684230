"""Ctrl-C, fork and Python threads."""

import copy
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import structsparse as ss
from catalog import PENALTIES, SIZE
from estimators import ESTIMATORS, answer, assert_alike, make_counts
from problems import make_data
from structsparse._threads import serial_blas
from structsparse.penalties import KSupport


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


#: The most processor time that the calling thread may spend deaf to Ctrl-C.
LONGEST_WAIT = 0.2


def interrupt(call, after=0.35):
    """Listens for signals every 10 ms, and raises as Ctrl-C does once `call` has worked so long.

    Waits are in processor time, so that a busy machine does not lengthen them.
    """
    start, heard = time.process_time(), [time.thread_time()]

    def listen(*_):
        heard.append(time.thread_time())
        if time.process_time() - start > after:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    handler = signal.signal(signal.SIGALRM, listen)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    assert np.diff([*heard, time.thread_time()]).max() < LONGEST_WAIT


@pytest.fixture(scope="module")
def noise():
    return np.random.default_rng(0).random((1300, 1300))


@pytest.mark.parametrize(
    "model",
    [
        ss.SparseRegressor(alpha=1e-9, solver="fista", tol=0, max_iter=10**6),
        ss.SparseClassifierCV(alphas=5000),
        ss.KSupportRegressorCV(alphas=5000),
        ss.ReducedRankRegressor(),
        ss.ReducedRankClassifier(1, 1e-6, tol=0),
        ss.MultipleKernelRegressor(),
        ss.MatrixCompletion(1.0),
        ss.MatrixCompletionCV(),
        ss.DictionaryLearning(300),
        ss.TopicTree((8, 4)),
        ss.SparsePCA(100),
        ss.StructuredPCA(100),
        ss.ElasticNetPCA(100),
        ss.CardinalityPCA(method="sdp"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_ctrl_c_leaves_the_estimator_as_it_was(model, noise):
    state, pools, threads = dict(vars(model)), blas_threads(), set(threading.enumerate())
    interrupt(lambda: model.fit(noise, np.arange(len(noise)) % 3))
    assert vars(model) == state
    assert blas_threads() == pools
    assert all(thread.daemon for thread in set(threading.enumerate()) - threads)


def test_ctrl_c_leaves_a_stream_as_it_was(noise):
    model = ss.DictionaryLearning(300).partial_fit(noise[:20])
    twin, stream = copy.deepcopy(model), np.tile(noise, (6, 1))
    interrupt(lambda: model.partial_fit(stream))
    assert_array_equal(*(each.partial_fit(noise[:20]).components_ for each in (model, twin)))


LONG_CALLS = {
    "path": lambda X: ss.fit_path(X, X[::-1, 0], alphas=5000),
    "lasso codes": lambda X: ss.sparse_encode(X, X[::-1] - 0.5, alpha=0.1),
    "pursuit": lambda X: ss.sparse_encode(X, X[::-1] - 0.5, n_nonzero=1200),
    "denoise": lambda X: ss.image.denoise(X[:700, :700]),
    "inpaint": lambda X: ss.image.inpaint(X[:700, :700], X[:700, :700] > 0.5),
    "k-support": lambda X: KSupport(500_000, method="search").prox(X.ravel()[: 10**6] - 0.5, 1e-3),
    "trace norm": lambda X: ss.TraceNorm().prox(X, 1e-3),
}


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_in_a_function(call, noise):
    interrupt(lambda: LONG_CALLS[call](noise))


@pytest.mark.parametrize("first_rows", [0, 64])
def test_ctrl_c_stops_the_other_threads(first_rows, noise):
    """Each thread takes 64 signals, which need minutes. Empty ones leave a thread waiting."""
    X, start = noise[:128].copy(), time.process_time()
    X[:first_rows] = 0
    with threadpool_limits(2, "openmp"):
        interrupt(lambda: ss.sparse_encode(X, noise[::-1] - 0.5, alpha=0.1))
    assert time.process_time() - start < 0.35 + 5 * LONGEST_WAIT


def fit_all(seed=0):
    """The first few are large enough to use several threads."""
    X, y = make_data(300, 2000, seed=seed)
    image = X[:24, :24]
    return [
        ss.KSupportRegressor(5).fit(X, y).coef_,
        ss.SparsePCA(2).fit(X).components_,
        ss.sparse_encode(X, X[:40] ** 2),
        ss.MatrixCompletion().fit(X[:, :200]).singular_values_,
        ss.image.denoise(image),
        ss.image.inpaint(image, image > 0),
        *(answer(model, *make_counts(40 + seed)) for model in ESTIMATORS),
    ]


@pytest.fixture(scope="module")
def expected():
    with threadpool_limits(2, "openmp"):
        return [fit_all(seed) for seed in range(2)]


def assert_all_alike(found, expected):
    for pair in zip(found, expected, strict=True):
        assert_alike(*pair)


def test_results_repeat_exactly_and_on_one_thread_nearly(expected):
    with threadpool_limits(2, "openmp"):
        np.testing.assert_equal(fit_all(), expected[0])
    with threadpool_limits(1):
        assert_all_alike(fit_all(), expected[0])


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_fits_after_fork(expected):
    with threadpool_limits(2, "openmp"), multiprocessing.get_context("fork").Pool(1) as pool:
        assert_all_alike(pool.apply_async(fit_all).get(120), expected[0])


def test_fits_from_several_threads(expected):
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with ThreadPoolExecutor(3) as pool:
            for found, seed in zip(pool.map(fit_all, [0, 1, 0]), [0, 1, 0], strict=True):
                assert_all_alike(found, expected[seed])
        assert blas_threads() == before


def test_blas_is_held_by_any_thread_and_released_by_the_last():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        before = blas_threads()
        other.submit(serial_blas.__enter__).result()
        assert set(blas_threads()) == {1}
        with serial_blas:
            other.submit(serial_blas.__exit__).result()
        assert blas_threads() == before
        with serial_blas:
            other.submit(serial_blas.__enter__).result()
        other.submit(serial_blas.__exit__).result()
        assert blas_threads() == before


@pytest.mark.parametrize(
    "penalty", [*PENALTIES[::3], ss.TraceNorm()], ids=lambda p: type(p).__name__
)
def test_threads_may_share_a_penalty(penalty):
    batches = np.random.default_rng(0).standard_normal((4, 200, SIZE))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(penalty.prox, batches)), list(map(penalty.prox, batches)))


def test_the_instruction_set_can_be_capped():
    def start(name):
        code = "from structsparse import _core; print(_core.instruction_set())"
        environment = os.environ | {"STRUCTSPARSE_ISA": name}
        return subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        )

    assert start("baseline").stdout == "baseline\n"
    assert "STRUCTSPARSE_ISA must be" in start("avx9").stderr
