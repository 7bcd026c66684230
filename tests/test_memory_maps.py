"""Arrays of any real type and layout are read where they lie, memory maps among them."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import structsparse as ss
from problems import LOSSES, make_data, make_model
from structsparse.blocks import grid, matrix

DTYPES = ["?", "i1", "u1", "i2", ">u2", "i4", "u4", ">i8", "u8", "f2", ">f2", ">f4", ">f8"]


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def peak_bytes(call):
    """Of NumPy's arrays."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(600, 20), (30, 2500)])
def test_any_type_and_layout_gives_the_float64_fit(dtype, shape):
    X, y = make_data(*shape)
    X = (X * 10 if np.dtype(dtype).kind in "if" else (X * 10).clip(0, 200)).astype(dtype)
    known = ss.SparseRegressor(tol=1e-10).fit(X.astype(float), y)
    unaligned = np.ndarray(X.shape, dtype, bytearray(X.nbytes + 1), 1)
    unaligned[:] = X
    spaced, backwards = X.repeat(2, axis=1)[:, ::2], X[::-1, ::-1].copy()[::-1, ::-1]
    for form in X, np.asfortranarray(X), unaligned, spaced, backwards:
        found = clone(known).fit(form, y)
        np.testing.assert_allclose(found.coef_, known.coef_, atol=1e-7)
        np.testing.assert_allclose(found.predict(form), known.predict(X.astype(float)), atol=1e-5)


def test_every_half_precision_number_is_read_exactly():
    numbers = np.arange(2**16, dtype=np.uint16).view(np.float16)[:, None]
    model = ss.SparseRegressor().fit([[0.0], [1.0]], [0.0, 1.0])
    model.coef_, model.intercept_ = np.ones(1), 0.0
    finite = numbers[np.isfinite(numbers[:, 0])]
    np.testing.assert_array_equal(model.predict(finite), finite[:, 0].astype(float))
    for value in np.nan, np.inf:
        with pytest.raises(ValueError, match="X contains (NaN|infinity)"):
            model.predict(np.array([[1], [value]], np.float16))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
def test_linear_models_copy_no_memory_map(dtype, order, tmp_path):
    X, y = make_data(2000, 2000, "logistic")
    X = mapped(np.asarray(X.round(), dtype, order), tmp_path)
    weights, task = np.arange(2000) % 3, np.arange(2000) % 2

    def work():
        ss.SparseRegressor(loss="huber").fit(X, y, weights).predict(X)
        ss.SparseClassifier().fit(X, y, task=task).predict_proba(X, task=task)
        ss.SparseClassifierCV(alphas=3, eps=0.3, cv=2, scoring="roc_auc").fit(X, y)
        ss.fit_path(X[:, ::2], y, alphas=3, eps=0.3)

    assert peak_bytes(work) < X.size / 2


def test_reduced_rank_copies_no_tall_memory_map(tmp_path):
    X, y = make_data(60_000, 40)
    model, Y, lazy = ss.ReducedRankRegressor(2), np.c_[y, y**2], mapped(X, tmp_path)
    assert peak_bytes(lambda: model.fit(lazy, Y)) < X.nbytes / 2
    known = np.linalg.lstsq(X - X.mean(axis=0), Y, rcond=None)[0]
    np.testing.assert_allclose(model.coef_, known.T, atol=1e-10)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_dictionary_learning_copies_no_memory_map(dtype, tmp_path):
    X = np.random.default_rng(0).integers(0, 255, (20_000, 400)).astype(dtype)
    model, lazy = ss.DictionaryLearning(4, max_iter=1), mapped(X, tmp_path)
    assert peak_bytes(lambda: model.fit(lazy)) < X.size / 2
    np.testing.assert_array_equal(model.components_, clone(model).fit(X).components_)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("order", "CF")
def test_columns_beyond_the_limit_are_streamed(loss, order, tmp_path, monkeypatch):
    X, y = make_data(2500, 20, loss)
    known = make_model(loss, tol=1e-10).fit(X, y)
    monkeypatch.setenv("STRUCTSPARSE_GATHER_MB", "0.01")
    monkeypatch.setattr(grid, "BLOCK_NUMBERS", 1)
    monkeypatch.setattr(matrix.BlockedMatrix, "gather", None)
    found = clone(known).fit(mapped(np.asarray(X, order=order), tmp_path), y)
    np.testing.assert_allclose(found.coef_, known.coef_, atol=1e-5)


def test_a_bad_limit_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("STRUCTSPARSE_GATHER_MB", "1GB")
    with pytest.raises(ValueError, match="STRUCTSPARSE_GATHER_MB must be a number"):
        ss.SparseRegressor().fit(mapped(np.eye(3), tmp_path), np.arange(3))


def test_predicting_by_task_copies_no_sparse_matrix():
    X, y = make_data(4000, 400)
    task, compressed = np.arange(4000) % 3, sparse.csr_array(X)
    model = ss.SparseRegressor().fit(X[:60], y[:60], task=task[:60])
    expected = (X * model.coef_[task]).sum(axis=1) + model.intercept_[task]
    np.testing.assert_allclose(model.predict(compressed, task=task), expected)
    assert peak_bytes(lambda: model.predict(compressed, task=task)) < compressed.data.nbytes / 2
