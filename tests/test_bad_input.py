"""Bad input gets an error that names it, and leaves the estimator as it was."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.exceptions import ConvergenceWarning

import structsparse as ss
from problems import make_data
from structsparse.penalties import L1, ElasticNet, KSupport

X, y = make_data(20, 4)


def spoiled(array, value):
    array = array.copy()
    array.flat[7] = value
    return array


@pytest.mark.parametrize(
    "model, cause",
    [
        (ss.SparseRegressor(alpha=-1), "alpha"),
        (ss.SparseRegressor(alpha=np.nan), "alpha"),
        (ss.SparseRegressor(alpha="big"), "alpha"),
        (ss.SparseRegressor("l1"), "penalty"),
        (ss.SparseRegressor(L1), "penalty"),
        (ss.SparseRegressor(loss="hubber"), "loss"),
        (ss.SparseRegressor(loss="huber", delta=0), "delta"),
        (ss.SparseRegressor(solver="cd"), "solver"),
        (ss.SparseRegressor(tol=-1), "tol"),
        (ss.SparseRegressor(max_iter=0), "max_iter"),
        (ss.SparseRegressor(fit_intercept="no"), "fit_intercept"),
        (ss.SparseRegressor(L1([1, 1])), "weights"),
        (ss.SparseRegressor(L1([1, -1, 1, 1])), "weights"),
        (ss.SparseRegressor(L1([1, np.nan, 1, 1])), "weights"),
        (ss.SparseRegressor(L1({"a": 1})), "DataFrame"),
        (ss.SparseRegressor(ElasticNet(1.5)), "l1_ratio"),
        (ss.SparseRegressor(KSupport(2, method="fast")), "method"),
        (ss.KSupportRegressor(0), "k must"),
        (ss.KSupportRegressor(2.5), "k must"),
        (ss.KSupportRegressorCV([]), "ks"),
        (ss.KSupportRegressorCV([3, 0]), "ks"),
        (ss.SparseRegressorCV([]), "penalty"),
        (ss.SparseRegressorCV(alphas=0.1), "alphas"),
        (ss.SparseRegressorCV(alphas=[1, -1]), "alphas"),
        (ss.SparseRegressorCV(eps=2), "eps"),
        (ss.SparseRegressorCV(cv=1), "cv"),
        (ss.SparseRegressorCV(cv=21), "n_samples=20"),
        (ss.SparseRegressorCV(cv=[([0, 1], [99])]), "cv"),
        (ss.SparseRegressorCV(cv=np.arange(20) % 5), "PredefinedSplit"),
        (ss.SparseRegressorCV(scoring="best"), "scoring"),
    ],
)
def test_bad_parameters(model, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        model.fit(X, y)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("weights", [None, np.arange(20) != 1])
def test_x_that_is_not_finite(form, value, weights):
    with pytest.raises(ValueError, match="X contains (NaN|inf)"):
        ss.fit_path(form(spoiled(X, value)), y, sample_weight=weights)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"X": X[:0], "y": y[:0]}, "0 sample"),
        ({"X": X[:, :0]}, "0 feature"),
        ({"X": X[:, 0]}, "2D"),
        ({"X": X * 1e200}, "rescale"),
        ({"X": X * 1e-200}, "rescale"),
        ({"X": np.ma.masked_greater(X, 1)}, "masked"),
        ({"X": LinearOperator((20, 4), lambda w: y * np.nan, lambda r: X.T @ r)}, "NaN"),
        ({"X": LinearOperator((20, 4), lambda w: X @ w)}, "rmatvec"),
        ({"X": pd.DataFrame({"site": ["a", "b"] * 10})}, "site"),
        ({"y": y[1:]}, "20 rows but y has 19"),
        ({"y": spoiled(y, np.nan)}, "y contains NaN"),
        ({"y": y * 1e200}, "rescale"),
        ({"y": y * 1e-200}, "rescale"),
        ({"y": ["a"] * 20}, "y must hold real numbers"),
        ({"sample_weight": np.zeros(20)}, "sample_weight is zero"),
        ({"sample_weight": spoiled(np.ones(20), -1)}, "sample_weight must not be negative"),
        ({"sample_weight": np.ones(3)}, "sample_weight has shape"),
        ({"offset": spoiled(y, np.inf)}, "offset contains"),
        ({"offset": np.ones(3)}, "offset must have shape"),
        ({"y": -np.abs(y), "loss": "poisson"}, "y ≥ 0"),
        ({"y": 0 * y, "loss": "poisson"}, "positive count"),
        ({"y": 0 * y, "loss": "logistic"}, "one class"),
        ({"delta": -1}, "delta"),
        ({"verbose": -1}, "verbose"),
        ({"loss": "logistic"}, "continuous"),
        ({"y": pd.Series(["a", None, "b", "a"] * 5), "loss": "logistic"}, "missing label"),
        ({"y": y > 2, "loss": "logistic", "sample_weight": y > 2}, "class False has no weight"),
        ({"y": y > 2, "loss": "logistic", "class_weight": {"yes": 2}}, "class_weight names"),
        ({"X": sparse.eye_array(20, 6000), "alphas": [0.0]}, "At most 5000"),
    ],
)
def test_bad_data(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ss.fit_path(**({"X": X, "y": y} | arguments))


@pytest.mark.parametrize("array, value", [("indices", 4), ("indices", -1), ("indptr", 10**6)])
def test_broken_sparse_matrix(array, value):
    matrix = sparse.csr_array(X)
    getattr(matrix, array)[3] = value
    with pytest.raises(ValueError, match="broken sparse matrix"):
        ss.SparseRegressor().fit(matrix, y)


def test_a_failed_fit_keeps_the_last_one():
    model = ss.SparseRegressor().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(spoiled(X, np.nan)[:, 1:], y)
    assert np.array_equal(model.predict(X), before)


@pytest.mark.parametrize("solver", ["auto", "fista"])
def test_stopping_short_warns_with_the_gap(solver):
    model = ss.SparseRegressor(alpha=1e-3, max_iter=1, solver=solver)
    with pytest.warns(ConvergenceWarning, match="duality gap of") as caught:
        model.fit(*make_data(100, 1000))
    assert f"{model.dual_gap_:.3g}" in str(caught[0].message)
    assert model.n_iter_ == 1
