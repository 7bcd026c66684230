import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import structsparse as ss
from catalog import NORMS, SIZE, SQUARED_NORMS, name
from problems import DELTA, LOSSES, make_data, make_model
from structsparse.penalties import L1, ElasticNet, KSupport


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [*NORMS, ElasticNet()], ids=lambda p: type(p).__name__)
def test_a_count_starts_at_alpha_max(loss, penalty):
    X, y = make_data(40, SIZE, loss)
    path = ss.fit_path(X, y, penalty, loss, 2, eps=0.98, delta=DELTA)
    assert path.coefs[[0]].nnz == 0 < path.coefs[[1]].nnz


@pytest.mark.parametrize("penalty", SQUARED_NORMS, ids=name)
def test_a_squared_norm_runs_from_almost_no_fit_to_almost_all(penalty):
    X, y = make_data(40, SIZE)
    path = ss.fit_path(X, y, penalty)
    errors = ((path.coefs @ X.T + path.intercepts[:, None] - y) ** 2).mean(axis=1)
    assert errors[0] > 0.9 * y.var()
    assert errors[-1] < 1.01 * np.linalg.lstsq(np.c_[X, np.ones(40)], y, rcond=None)[1][0] / 40


@pytest.mark.parametrize("loss", LOSSES)
def test_given_alphas_keep_their_order_and_match_single_fits(loss):
    X, y = make_data(60, 10, loss)
    alphas = [0.01, 5.0, 0.0, 0.1, 0.01]
    path = ss.fit_path(X, y, KSupport(3), loss, alphas, delta=DELTA, tol=1e-12)
    assert isinstance(path.coefs, sparse.sparray)
    assert_array_equal(path.alphas, alphas)
    for alpha, coef, intercept in zip(alphas, path.coefs.toarray(), path.intercepts, strict=True):
        model = make_model(loss, KSupport(3), alpha, tol=1e-12).fit(X, y)
        difference = coef.reshape(model.coef_.shape) - model.coef_
        if loss == "multinomial":  # only differences between classes are determined
            difference -= difference.mean(axis=0)
        assert_allclose(difference, 0, atol=1e-4)
        assert_allclose(intercept, model.intercept_, atol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("solver", ["auto", "fista"])
def test_a_warm_start_at_the_optimum_takes_one_round(loss, solver):
    X, y = make_data(50, 30, loss)
    model = make_model(loss, standardize=True, warm_start=True, solver=solver)
    assert model.fit(X, y).n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 1


def test_a_warm_start_outside_the_new_domain_is_mended():
    X, y = make_data(50, 8)
    penalty = L1([np.inf, 1, 1, 1, 1, 1, 1, 1], positive=True)
    warm = ss.SparseRegressor(alpha=0.01, warm_start=True).fit(X, y).set_params(penalty=penalty)
    assert_allclose(
        warm.fit(X, y).coef_, ss.SparseRegressor(penalty, 0.01).fit(X, y).coef_, atol=1e-6
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [L1(), KSupport(4)], ids=repr)
def test_a_tolerance_of_zero_stops_at_rounding_error(loss, penalty):
    X, y = make_data(60, 100, loss)
    path = ss.fit_path(X, y, penalty, loss, 10, tol=0)
    assert path.gaps.max() < 1e-10 * path.null_objective


def test_verbose_shows_a_bar_and_changes_nothing(capsys):
    X, y = make_data(30, 10)
    quiet = ss.fit_path(X, y, alphas=20)
    assert capsys.readouterr().err == ""
    assert_allclose(
        ss.fit_path(X, y, alphas=20, verbose=True).coefs.toarray(), quiet.coefs.toarray(), atol=1e-6
    )
    assert "20/20" in capsys.readouterr().err
    ss.KSupportRegressorCV([1, 2], [1.0, 0.1, 0.01], verbose=True).fit(X, y)
    assert "30/30" in capsys.readouterr().err


def test_a_million_sparse_columns_are_never_made_dense():
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(10**4, size=500_000), rng.integers(10**6, size=500_000)
    X = sparse.csr_array((rng.uniform(0.5, 1, 500_000), (rows, columns)), shape=(10**4, 10**6))
    truth = np.argsort(np.bincount(X.indices))[-20:]
    y = X[:, truth] @ np.full(20, 10.0) + 0.01 * rng.standard_normal(10**4)
    assert ss.SparseRegressor(alpha=5e-4).fit(X, y).coef_[truth].min() > 0
