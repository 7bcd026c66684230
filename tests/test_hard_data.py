"""Data in awkward forms and units give the model that clean data give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import structsparse as ss
from forms import FORMS
from problems import LOSSES, make_data, make_model, objective
from structsparse.penalties import L1, ElasticNet, KSupport


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(37, 21), (700, 19)])
def test_every_form_of_x_gives_the_same_fit(instruction_set, form, shape):
    X, y = make_data(*shape, density=0.6)
    X = (3 * X).round()
    weights = np.arange(len(y)) % 3
    for options in {}, {"standardize": True}, {"solver": "fista"}:
        model = ss.KSupportRegressor(3, tol=1e-12, **options)
        expected = model.fit(X, y, weights).predict(X)
        given = FORMS[form](X)
        assert_allclose(model.fit(given, y, weights).predict(given), expected, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        ss.SparseRegressor(),
        ss.SparseRegressor(loss="huber"),
        ss.SparseRegressor(solver="fista", tol=1e-10),
        ss.KSupportRegressor(3),
        ss.KSupportRegressorCV(),
        ss.SparseRegressorCV(),
        ss.SparseRegressorCV(ElasticNet()),
    ],
    ids=repr,
)
@pytest.mark.parametrize("x_unit, y_unit", [(1e6, 1), (1e-6, 1), (1, 1e6), (1e3, 1e-6)])
def test_defaults_do_not_depend_on_units(model, x_unit, y_unit):
    X, y = make_data(50, 20)
    expected = model.fit(X, y).coef_
    assert expected.any()
    assert_allclose(model.fit(X * x_unit, y * y_unit).coef_ * x_unit / y_unit, expected, atol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("rows", [50, 900])
def test_a_huge_mean_changes_no_slope(loss, form, rows):
    X, y = make_data(rows, 10, loss)
    shifted = X + 1e8
    for standardize in False, True:
        model = make_model(loss, standardize=standardize, tol=1e-11)
        expected = model.fit(shifted - 1e8, y).coef_
        assert_allclose(model.fit(form(shifted), y).coef_, expected, atol=1e-6)


def test_a_huge_mean_in_y_changes_no_slope():
    X, y = make_data(50, 10)
    y = (y + 1e9) - 1e9
    assert_allclose(
        ss.SparseRegressor().fit(X, y + 1e9).coef_, ss.SparseRegressor().fit(X, y).coef_, atol=1e-9
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_useless_columns_change_nothing(loss, form, standardize):
    X, y = make_data(40, 6, loss)
    padded = np.column_stack([X, np.zeros(40), np.full(40, 0.1), X[:, :3]])
    plain = make_model(loss, None, 0.02, standardize=standardize).fit(X, y)
    model = make_model(loss, None, 0.02, standardize=standardize).fit(form(padded), y)
    assert_array_equal(model.coef_[..., 6:8], 0)
    found = objective(model, padded, y, scales=padded.std(axis=0) if standardize else 1)
    least = objective(plain, X, y, scales=X.std(axis=0) if standardize else 1)
    assert found == pytest.approx(least, abs=2e-6)


@pytest.mark.parametrize("loss", ["squared", "huber", "poisson"])
@pytest.mark.parametrize("kind", [ss.SparseRegressor, ss.KSupportRegressor, ss.KSupportRegressorCV])
def test_nothing_to_learn_gives_the_constant_model(loss, kind):
    X, y = make_data(20, 5, "poisson")
    model = kind(loss=loss).fit(X, np.full(20, 0.3))
    assert_array_equal(model.coef_, 0)
    assert_allclose(model.predict(X), 0.3)
    assert_array_equal(kind(loss=loss).fit(np.ones((20, 3)), y).coef_, 0)


def test_one_sample_and_one_feature():
    model = ss.KSupportRegressor(2).fit([[1.0, 2, 3]], [5.0])
    assert (model.intercept_, model.dual_gap_) == (5, 0)
    model = ss.SparseRegressor(alpha=1, fit_intercept=False).fit([[1.0, 2]], [5.0])
    assert_allclose(model.coef_, [0, 2.25])
    model = ss.SparseRegressor(alpha=0.5).fit([[-1.0], [1.0]], [0.0, 4.0])
    assert_allclose([*model.coef_, model.intercept_], [1.5, 2])


def test_k_above_the_number_of_features_is_ridge():
    X, y = make_data(30, 8)
    centered = X - X.mean(axis=0)
    ridge = np.linalg.solve(centered.T @ centered / 30 + 0.1 * np.eye(8), centered.T @ y / 30)
    assert_allclose(ss.KSupportRegressor(99, 0.1, tol=1e-12).fit(X, y).coef_, ridge, atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [L1(), KSupport(3)], ids=repr)
def test_integer_weights_are_repeated_rows(loss, penalty):
    X, y = make_data(40, 10, loss)
    counts = np.random.default_rng(0).integers(0, 4, 40)
    options = {"alphas": 8, "eps": 0.01, "standardize": True, "tol": 1e-11}
    weighted = ss.fit_path(X, y, penalty, loss, sample_weight=counts, **options)
    repeated = ss.fit_path(X.repeat(counts, axis=0), y.repeat(counts), penalty, loss, **options)
    assert_allclose(weighted.alphas, repeated.alphas, rtol=1e-6)
    assert_allclose(weighted.coefs.toarray(), repeated.coefs.toarray(), atol=1e-4)


def test_huber_default_ignores_outliers_and_the_size_of_the_signal():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 5))
    y = X @ [10, -10, 0, 0, 5] + rng.standard_normal(500)
    y[:25] += 1000
    model = ss.SparseRegressorCV(loss="huber").fit(X, y)
    assert 1.1 < model.delta_ < 2
    assert_allclose(model.coef_, [10, -10, 0, 0, 5], atol=0.3)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_default_elastic_net_fits_in_any_units(unit):
    X, y = make_data(100, 6)
    model = ss.SparseRegressor(ElasticNet()).fit(X, y * unit)
    assert model.score(X, y * unit) > 0.9 * ss.SparseRegressor(alpha=0).fit(X, y).score(X, y)
