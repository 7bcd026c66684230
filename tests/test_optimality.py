"""Fits are optimal, and their gaps are honest, by CVXPY's measure."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from catalog import FREE_AND_EXCLUDED, PENALTIES, SIZE, name
from problems import DELTA, LOSSES, make_data, make_model, objective
from reference import conic
from structsparse.penalties import L1, ElasticNet, KSupport

ORACLE_ERROR = 2e-7


def assert_certified(model, found, least, tol=1e-6):
    """Objectives here are of order 1."""
    assert least - ORACLE_ERROR <= found <= least + model.dual_gap_ + ORACLE_ERROR
    assert 0 <= model.dual_gap_ <= 3 * tol


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", PENALTIES, ids=name)
def test_every_penalty_with_every_loss_and_solver(penalty, loss):
    X, y = make_data(40, SIZE, loss)
    least = conic.least_objective(X, y, loss, penalty, 0.03, np.ones(40), True, delta=DELTA)
    for solver, tol in itertools.product(["auto", "fista"], [1e-2, 1e-8]):
        model = make_model(loss, penalty, 0.03, solver=solver, tol=tol).fit(X, y)
        assert_certified(model, objective(model, X, y), least, tol)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "weighted, intercept, standardize, positive, penalty_weights",
    list(itertools.product([False, True], repeat=5)),
)
def test_options_in_combination(loss, weighted, intercept, standardize, positive, penalty_weights):
    X, y = make_data(60, SIZE, loss, seed=1, density=0.6)
    rng = np.random.default_rng(2)
    weights = rng.integers(0, 4, 60) * 0.7 if weighted else np.ones(60)
    offset = rng.normal(0, 0.3, (60, 3) if loss == "multinomial" else 60) if weighted else None
    shift = 0.0 if offset is None else offset
    scales = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal()) if standardize else 1.0
    penalty = L1(FREE_AND_EXCLUDED if penalty_weights else None, positive)
    least = conic.least_objective(
        X / scales, y, loss, penalty, 0.02, weights, intercept, shift, DELTA
    )
    for form in np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array:
        model = make_model(loss, penalty, 0.02, fit_intercept=intercept, standardize=standardize)
        model.fit(form(X), y, weights, offset)
        assert_certified(model, objective(model, X, y, weights, shift, scales), least)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [L1(), ElasticNet(0.2), KSupport(5), KSupport(90)], ids=repr)
def test_wide_data(instruction_set, loss, penalty):
    X, y = make_data(25, 150, loss, seed=3, correlation=0.9)
    least = conic.least_objective(X, y, loss, penalty, 0.004, np.ones(25), True, delta=DELTA)
    model = make_model(loss, penalty, 0.004).fit(X, y)
    assert_certified(model, objective(model, X, y), least)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [L1(), L1(positive=True), KSupport(2)], ids=repr)
def test_alpha_zero_is_the_unpenalised_fit(loss, penalty):
    X, y = make_data(80, 6, loss, seed=4)
    X[:, 5] = X[:, 4]
    least = conic.least_objective(X, y, loss, penalty, 0, np.ones(80), True, delta=DELTA)
    model = make_model(loss, penalty, 0.0).fit(X, y)
    assert_certified(model, objective(model, X, y), least)
