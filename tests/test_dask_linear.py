"""Linear models on Dask arrays give the fits that they give in memory."""

import collections
import os
import signal
import threading

import dask
import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

import structsparse as ss
from catalog import FREE_AND_EXCLUDED, OVERLAPS, PARENTS, PENALTIES, SIZE, name
from problems import LOSSES, make_data, make_model, objective, path_objectives
from structsparse.blocks import grid, held, matrix, tasks

SPLITS = {"rows": (70, -1), "columns": (-1, 5), "both": (70, 7)}


@pytest.fixture(autouse=True)
def _in_this_thread(request):
    """Tests that take no client run their tasks here, which is many times quicker."""
    with dask.config.set({} if "client" in request.fixturenames else {"scheduler": "sync"}):
        yield


@pytest.fixture(params=["gathered", "in place"])
def columns(request, monkeypatch):
    """Whether the working set's columns travel, or its Gram matrix."""
    if request.param == "in place":
        monkeypatch.setenv("STRUCTSPARSE_GATHER_MB", "0")
        monkeypatch.setattr(matrix.BlockedMatrix, "gather", None)


def in_blocks(X, chunks, form=np.asarray):
    return da.from_array(X, chunks).map_blocks(form, meta=form(X[:1, :1]))


def counted(X, chunks):
    """X, and how often each of its blocks has been read."""
    reads = collections.Counter()

    def read(block, block_id=None):
        reads[block_id] += 1
        return block

    return da.from_array(X, chunks).map_blocks(read, meta=X[:0]), reads


def assert_same_fit(model, lazy, X, y, *others):
    """Each fit's gap bounds how far its objective is above the other's."""
    found, known = clone(model).fit(lazy, y, *others), clone(model).fit(X, y, *others)
    weights, offset = (*others, None, 0.0)[0], others[1] if others[1:] else 0.0
    scales = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal()) if model.standardize else 1
    excess = objective(found, X, y, weights, offset, scales)
    excess -= objective(known, X, y, weights, offset, scales)
    assert -known.dual_gap_ - 1e-12 <= excess <= found.dual_gap_ + 1e-12
    assert found.dual_gap_ <= 3e-6
    assert found.alpha_ == pytest.approx(known.alpha_)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("split", SPLITS)
def test_every_loss_on_every_kind_of_block(split, form, loss, columns):
    X, y = make_data(200, SIZE, loss, density=0.6)
    X[:, 3] = 50 + np.sin(np.arange(200))
    weights = np.random.default_rng(0).integers(0, 3, 200) * (np.arange(200) >= 70)
    model = make_model(loss, ss.L1(FREE_AND_EXCLUDED), 0.01, standardize=True)
    assert_same_fit(model, in_blocks(X, SPLITS[split], form), X, y, weights)


@pytest.mark.parametrize("penalty", PENALTIES, ids=name)
def test_every_penalty(penalty, columns):
    X, y = make_data(200, SIZE, "logistic")
    assert_same_fit(make_model("logistic", penalty), in_blocks(X, (120, -1)), X, y)


@pytest.mark.parametrize("loss", ["squared", "logistic", "multinomial"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_on_a_cluster(client, form, loss, columns):
    X, y = make_data(200, 30, loss, density=0.6)
    assert_same_fit(make_model(loss, alpha=0.05), in_blocks(X, (100, 20), form), X, y)


@pytest.mark.parametrize("split", [(250, -1), (-1, 5), (300, 7)])
def test_tall_least_squares_takes_two_passes(split, monkeypatch):
    monkeypatch.setattr(grid, "BLOCK_NUMBERS", 1500)
    X, y = make_data(700, SIZE)
    lazy, reads = counted(X + 1e8, split)
    found, known = ss.fit_path(lazy, y, alphas=20), ss.fit_path(X, y, alphas=20)
    np.testing.assert_allclose(found.coefs.toarray(), known.coefs.toarray(), atol=1e-5)
    assert set(reads.values()) == {2}


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("penalty", [ss.L1(), ss.ElasticNet(), ss.KSupport(10)], ids=repr)
def test_a_path_of_50_alphas_takes_at_most_25_passes(penalty, loss):
    X, y = make_data(400, 3000, loss)
    lazy, reads = counted(X, (200, 1500))
    found = ss.fit_path(lazy, y, penalty, loss, 50, eps=0.01)
    assert max(reads.values()) <= 25
    known = ss.fit_path(X, y, penalty, loss, found.alphas)
    objectives = [path_objectives(path, X, y, penalty, loss) for path in (found, known)]
    np.testing.assert_allclose(*objectives, atol=1e-6 * known.null_objective, rtol=0)


def test_columns_stay_in_place_once_they_outgrow_the_limit(monkeypatch):
    X, y = make_data(3000, 400, "logistic", correlation=0.1)
    monkeypatch.setenv("STRUCTSPARSE_GATHER_MB", "5")
    monkeypatch.setattr(held, "BLOCK_NUMBERS", 200_000)
    gathered, gather = [], matrix.BlockedMatrix.gather
    monkeypatch.setattr(
        matrix.BlockedMatrix,
        "gather",
        lambda self, reading, features: (
            gathered.extend(features) or gather(self, reading, features)
        ),
    )
    found = ss.fit_path(in_blocks(X, (-1, 200)), y, loss="logistic", alphas=12, eps=0.004)
    assert 0 < len(set(gathered)) < found.coefs[[-1]].nnz
    known = ss.fit_path(X, y, loss="logistic", alphas=found.alphas)
    objectives = [path_objectives(path, X, y, ss.L1(), "logistic") for path in (found, known)]
    np.testing.assert_allclose(*objectives, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "model",
    [
        ss.SparseRegressor(ss.MultiTask(), 0.05),
        ss.SparseRegressor(ss.TraceNorm(), 0.05),
        ss.SparseRegressor(ss.Tree(PARENTS), loss="huber"),
        ss.SparseRegressor(ss.LatentGroup(OVERLAPS), solver="fista"),
        ss.ReducedRankRegressor(2, 0.1),
    ],
    ids=lambda model: type(getattr(model, "penalty", model)).__name__,
)
@pytest.mark.parametrize("kind", ["targets", "missing", "tasks"])
def test_many_outputs(kind, model, columns):
    X, y = make_data(120, SIZE)
    Y, task = np.column_stack([y, y + X[:, 5], X[:, 6] - y]), None
    if kind == "missing":
        Y[::3, 1] = Y[:70, 2] = np.nan
    if kind == "tasks":
        Y, task = y, np.arange(120) // 50
    lazy, model = in_blocks(X, (60, -1)), clone(model).set_params(tol=1e-9)
    found, known = clone(model).fit(lazy, Y, task=task), model.fit(X, Y, task=task)
    np.testing.assert_allclose(
        found.predict(in_blocks(X, (50, 5)), task=task), known.predict(X, task=task), atol=2e-3
    )


@pytest.mark.parametrize("dtype", [np.int8, np.float32, bool])
def test_other_types_empty_blocks_and_mixed_blocks(dtype, columns):
    X, y = make_data(90, SIZE)
    X = X.round().astype(dtype)
    mixed = da.from_array(X, ((40, 0, 50), (0, 5, 7))).map_blocks(
        lambda block: sparse.coo_array(block) if block.shape == (40, 5) else block, meta=X[:0]
    )
    assert_same_fit(make_model("squared"), mixed, X.astype(float), y)
    model = make_model("squared").fit(mixed, y)
    np.testing.assert_allclose(model.predict(mixed), model.predict(X))


@pytest.mark.parametrize("scoring", [None, "accuracy", lambda model, X, y: model.score(X, y)])
def test_cross_validation(scoring):
    X, y = make_data(150, 40, "logistic")
    groups, lazy = np.arange(150) // 5, in_blocks(X, (80, 25))
    model = ss.KSupportClassifierCV([2, 40], 8, cv=GroupKFold(3), scoring=scoring, tol=1e-9)
    found = clone(model).fit(lazy, da.from_array(y, 60), groups=da.from_array(groups))
    known = model.fit(X, y, groups=groups)
    assert (found.k_, found.alpha_) == pytest.approx((known.k_, known.alpha_))
    np.testing.assert_allclose(
        *(each.cv_results_["mean_test_score"] for each in (found, known)), 1e-4
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["poisson", "logistic", "multinomial"])
def test_predictions_are_lazy(loss, form):
    X, y = make_data(100, SIZE, loss)
    y = y if loss == "poisson" else np.array(["a", "bb", "ccc"])[y.astype(int)]
    model, (lazy, reads) = make_model(loss).fit(X, y), counted(X, (30, 5))
    lazy = lazy.map_blocks(form, meta=form(X[:1]))
    offset = np.random.default_rng(0).normal(size=(100, 3) if loss == "multinomial" else 100)
    for method in "predict", "decision_function", "predict_proba", "predict_log_proba":
        if hasattr(model, method):
            reads.clear()
            found, known = (getattr(model, method)(each, offset) for each in (lazy, X))
            assert isinstance(found, da.Array) and not reads
            assert (found.shape, found.dtype) == (known.shape, known.dtype)
            assert found.compute().ravel().tolist() == pytest.approx(known.ravel().tolist())
    assert model.score(lazy, da.from_array(y)) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize("gather_mb", ["400", "0"])
def test_a_fit_outlives_a_worker(client, cluster, gather_mb, monkeypatch):
    monkeypatch.setenv("STRUCTSPARSE_GATHER_MB", gather_mb)
    X, y = make_data(300, 200, "logistic")
    lazy, passes, correlate = in_blocks(X, (50, -1)).persist(), [], matrix.BlockedMatrix.correlate

    def stop_a_worker_in_the_second_pass(*arguments):
        passes.append(1)
        if len(passes) == 2:
            held = client.has_what()
            address = max(held, key=lambda each: len(held[each]))
            [nanny] = [each for each in cluster.workers.values() if each.worker_address == address]
            threading.Timer(0.005, os.kill, (nanny.pid, signal.SIGKILL)).start()
            passes.append(address)
        return correlate(*arguments)

    monkeypatch.setattr(matrix.BlockedMatrix, "correlate", stop_a_worker_in_the_second_pass)
    assert_same_fit(make_model("logistic", alpha=0.004), lazy, X, y)
    assert passes[2] not in client.nthreads()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("weights", [None, np.arange(60) < 30])
def test_nan_in_a_block(client, form, weights):
    X, y = make_data(60, SIZE)
    model = ss.SparseRegressor().fit(X, y)
    X[50, 8] = np.nan
    with pytest.raises(ValueError, match="X contains NaN"):
        ss.SparseRegressor().fit(in_blocks(X, (30, 5), form), y, weights)
    with pytest.raises(ValueError, match="X contains NaN"):
        model.predict(in_blocks(X, (30, 5), form)).compute()


def test_folds_do_not_search_the_blocks_for_nan_again(monkeypatch):
    X, y = make_data(60, SIZE)
    searched = []
    monkeypatch.setattr(tasks, "assert_all_finite", lambda block, **_: searched.append(block))
    ss.SparseRegressorCV(alphas=3).fit(in_blocks(X, (30, -1)), y, np.arange(60) % 7)
    assert len(searched) == 2


@pytest.mark.parametrize("alphas", [3, [0.1]])
@pytest.mark.parametrize("row", [5, 25, 55])
def test_cross_validation_finds_nan_in_any_row(alphas, row):
    X, y = make_data(60, SIZE)
    X[row, 3] = np.nan
    model = ss.SparseRegressorCV(alphas=alphas, cv=[(np.arange(20), np.arange(20, 28))])
    with pytest.raises(ValueError, match="X contains NaN"):
        model.fit(in_blocks(X, (30, -1)), y)


def test_bad_input():
    X, y = make_data(60, SIZE)
    (lazy, reads), fit = counted(X, (30, 5)), ss.SparseRegressor().fit
    with pytest.raises(ValueError, match="unknown chunk sizes: call X.compute_chunk_sizes"):
        fit(lazy[lazy[:, 0] > 0], y)
    with pytest.raises(ValueError, match="X has 60 rows but y has 59"):
        fit(lazy, da.from_array(y[1:]))
    with pytest.raises(ValueError, match="real numbers"):
        fit(lazy * 1j, y)
    with pytest.raises(ValueError, match="must be a matrix"):
        fit(lazy[:, 0], y)
    with pytest.raises(TypeError, match="must be a Dask array"):
        fit(dask.delayed(X), y)
    with pytest.raises(ValueError, match="11 features"):
        fit(X, y).predict(lazy[:, 1:])
    assert not reads
    with pytest.raises(ValueError, match=r"shape \(29, .*promises \(30, "):
        fit(lazy.map_blocks(lambda block: block[1:], meta=X[:0]), y)
    with pytest.raises(TypeError, match="blocks of X must be .* not builtins.list"):
        fit(lazy.map_blocks(np.ndarray.tolist, meta=X[:0]), y)


def test_a_working_set_too_large_for_a_gram_matrix(monkeypatch):
    monkeypatch.setenv("STRUCTSPARSE_GATHER_MB", "0")
    X, y = make_data(20, 110_000, correlation=0)
    model = ss.SparseRegressor(ss.Group(np.arange(110_000) // 5500))
    assert np.count_nonzero(model.set_params(alpha=0.1).fit(X, y).coef_) > 5000
    assert_same_fit(model, in_blocks(X, (-1, 60_000)), X, y)


def test_a_penalty_that_needs_all_of_a_wide_matrix_is_refused(monkeypatch):
    monkeypatch.setenv("STRUCTSPARSE_GATHER_MB", "1")
    X, y = make_data(40, 6000)
    lazy, model = in_blocks(X, (20, -1)), ss.SparseRegressor(ss.ElasticNet(0.0), 300.0)
    with pytest.raises(ValueError, match="most of the columns of X at once.* 1 MB.*solver='fista'"):
        model.fit(lazy, y)
    assert_same_fit(model.set_params(solver="fista"), lazy, X, y)


@pytest.mark.parametrize(
    "model",
    [
        ss.SparsePCA(),
        ss.CardinalityPCA(),
        ss.MatrixCompletion(),
        ss.TopicTree(),
        ss.MultipleKernelRegressor(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_other_estimators_refuse_to_gather(model):
    lazy, reads = counted(np.ones((20, 6)), 10)
    with pytest.raises(TypeError, match="X is lazy, but only the linear models"):
        model.fit(lazy, np.ones(20))
    assert not reads
