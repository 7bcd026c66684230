"""Problems too large for CVXPY, one for each solver method, against FISTA and NumPy's gap."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import structsparse as ss
from problems import DELTA, LOSSES, make_data, path_objectives
from reference import k_support
from structsparse.penalties import L1, ElasticNet, KSupport

REGIMES = {
    "support near n": (100, 1500, 1.0, 0.3),
    "collinear": (150, 400, 1.0, 0.999),
    "tall": (3000, 60, 1.0, 0.5),
    "tall with many columns": (2500, 500, 1.0, 0.5),
    "sparse": (1500, 4000, 0.01, 0.0),
}


def load(regime, loss="squared"):
    n, d, density, correlation = REGIMES[regime]
    X, y = make_data(n, d, loss, density=density, correlation=correlation)
    return (sparse.csr_array(X) if density < 1 else X), y


def dual_objective(X, y, residual, alpha, penalty):
    """A lower bound on the least objective, from a centred residual."""
    theta = residual / len(y)
    pull = X.T @ theta
    if isinstance(penalty, KSupport) and penalty.squared:
        conjugate = k_support.dual_norm(pull, penalty.k) ** 2 / (2 * alpha)
    elif isinstance(penalty, ElasticNet):
        excess = np.maximum(np.abs(pull) - alpha * penalty.l1_ratio, 0)
        conjugate = excess @ excess / (2 * alpha * (1 - penalty.l1_ratio))
    else:
        conjugate, k = 0, getattr(penalty, "k", 1)
        theta = theta * min(1, alpha / k_support.dual_norm(pull, k))
    return theta @ y - len(y) * theta @ theta / 2 - conjugate


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize(
    "penalty",
    [L1(), ElasticNet(0.05), KSupport(20), KSupport(350), KSupport(300, squared=False)],
    ids=repr,
)
def test_least_squares_gaps_hold_in_numpy(regime, penalty):
    X, y = load(regime)
    path = ss.fit_path(X, y, penalty, alphas=20, eps=0.02 if regime == "sparse" else None)
    assert path.null_objective == pytest.approx(y.var() / 2)
    primal = path_objectives(path, X, y, penalty)
    for i, coef in enumerate(path.coefs.toarray()):
        residual = y - X @ coef - path.intercepts[i]
        gap = primal[i] - dual_objective(X, y, residual - residual.mean(), path.alphas[i], penalty)
        # The solver may find a better dual point than this one, but only for the elastic net.
        assert gap <= 1.01e-6 * path.null_objective or isinstance(penalty, ElasticNet)
        assert path.gaps[i] <= min(gap + 1e-10, 1e-6 * path.null_objective)


@pytest.mark.parametrize("regime", ["support near n", "tall", "sparse"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [L1(), KSupport(200)], ids=repr)
def test_paths_agree_with_fista(regime, loss, penalty):
    X, y = load(regime, loss)
    eps = 0.1 if isinstance(penalty, L1) else 1e-3
    ours = ss.fit_path(X, y, penalty, loss, 12, eps=eps, delta=DELTA)
    plain = ss.fit_path(
        X, y, penalty, loss, ours.alphas[[5, 11]], delta=DELTA, solver="fista", tol=1e-4
    )
    difference = path_objectives(ours, X, y, penalty, loss)[[5, 11]] - path_objectives(
        plain, X, y, penalty, loss
    )
    assert np.all(difference <= ours.gaps[[5, 11]] + 1e-12)
    assert np.all(-difference <= plain.gaps + 1e-12)


@pytest.mark.parametrize("regime", REGIMES)
def test_a_cold_fit_reaches_the_end_of_a_path(regime):
    X, y = load(regime)
    path = ss.fit_path(X, y, alphas=10, eps=0.03)
    cold = ss.fit_path(X, y, alphas=path.alphas[-1:])
    difference = path_objectives(path, X, y, L1())[-1] - path_objectives(cold, X, y, L1())[0]
    assert abs(difference) <= 1e-6 * path.null_objective


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scale", [1e-153, 1e-158, 1e-170])
def test_a_column_whose_square_underflows_is_left_out(loss, form, scale):
    X, y = make_data(60, 20, loss)
    wanted = ss.fit_path(X[:, 1:], y, loss=loss, alphas=5, eps=0.05, tol=1e-10)
    X[:, 0] *= scale
    coefs = ss.fit_path(form(X), y, loss=loss, alphas=wanted.alphas, tol=1e-10).coefs.toarray()
    assert not coefs[:, 0].any()
    assert coefs[:, 1:] == pytest.approx(wanted.coefs.toarray(), abs=1e-4)


def test_duplicate_columns_are_certified_down_to_tiny_alphas():
    X, y = make_data(4000, 60, "logistic")
    X[:, 1::4] = X[:, ::4]
    path = ss.fit_path(X, y, loss="logistic", alphas=15, eps=1e-7)
    assert np.all(path.gaps <= 1e-6 * path.null_objective)
    unpenalized = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000).fit(X, y)
    assert X @ path.coefs.toarray()[-1] + path.intercepts[-1] == pytest.approx(
        unpenalized.decision_function(X), abs=0.02
    )


@pytest.mark.parametrize("mean", [0, 5, 10, 1e8])
def test_a_full_sparse_column_gives_the_dense_fit_at_any_mean(mean):
    X, y = make_data(200, 30, density=0.2)
    X[:, 0] = y + np.random.default_rng(0).standard_normal(200)
    X[:, 0] = X[:, 0] / X[:, 0].std() + mean
    dense, packed = (ss.SparseRegressor(tol=1e-12).fit(Z, y) for Z in (X, sparse.csr_array(X)))
    assert dense.coef_[0] != 0
    assert packed.coef_ == pytest.approx(dense.coef_, abs=1e-6)
