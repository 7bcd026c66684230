import itertools

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA, SparsePCA
from sklearn.linear_model import ElasticNet

import structsparse as ss
from catalog import LABELS, OVERLAPS, PARENTS, SIZE
from reference import conic

MODELS = [
    ss.SparsePCA(3),
    ss.SparsePCA(3, n_nonzero=4, positive=True),
    ss.StructuredPCA(3, (3, 4), "convex"),
    ss.ElasticNetPCA(3),
    ss.ElasticNetPCA(n_nonzero=[5, 3, 2]),
    ss.CardinalityPCA(3),
    ss.CardinalityPCA(3, 5, "sdp"),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def make_data(n=60, p=SIZE, seed=0):
    rng = np.random.default_rng(seed)
    loadings = rng.standard_normal((4, p)) * (rng.random((4, p)) < 0.4) * np.c_[[3, 2, 1.5, 1]]
    return rng.standard_normal((n, 4)) @ loadings + 0.4 * rng.standard_normal((n, p)) + 1


def synthesis_objective(X, components, alpha, penalty):
    """With the best scores in the unit ball."""
    U = cp.Variable((len(X), len(components)))
    fit = conic.minimize(
        cp.sum_squares(X - X.mean(axis=0) - U @ components) / 2, [cp.norm(U, axis=0) <= 1]
    )
    return fit + alpha * penalty(components).sum(), U.value


@each_model
def test_the_description_holds(model):
    X = make_data()
    model = clone(model).fit(pd.DataFrame(X).add_prefix("x"))
    V = model.components_
    assert_allclose(np.linalg.norm(V, axis=1), 1)
    assert (V.max(axis=1) == np.abs(V).max(axis=1)).all() and 0 < np.count_nonzero(V) < V.size
    adjusted = np.linalg.qr((X - X.mean(axis=0)) @ V.T)[1].diagonal() ** 2
    assert_allclose(model.explained_variance_ratio_, adjusted / X.var(axis=0).sum() / len(X))
    assert (
        0.5 < model.explained_variance_ratio_.sum() <= PCA(3).fit(X).explained_variance_ratio_.sum()
    )
    del model.feature_names_in_
    residual = X - model.inverse_transform(model.transform(X))
    assert_allclose(residual @ V.T, 0, atol=1e-10)
    assert_allclose(model.transform(X[7:8]), model.transform(X)[7:8])
    assert model.get_feature_names_out()[2] == f"{type(model).__name__.lower()}2"


@each_model
@pytest.mark.parametrize("n", [60, 9])
def test_units_means_and_storage_do_not_matter(model, n):
    X = make_data(n).round(1).clip(0)
    expected = clone(model).fit(X)
    for form in (
        X * 1e-6,
        X * 1e6,
        X + 1e6,
        np.asfortranarray(X),
        sparse.csr_array(X),
        sparse.csc_array(X),
    ):
        found = clone(model).fit(form)
        assert_allclose(found.components_, expected.components_, atol=5e-3)
    assert_allclose(found.transform(form), found.transform(X), atol=1e-10)


@each_model
def test_degenerate_data_give_finite_answers(model):
    X = make_data()
    rank_one = np.outer(X[:, 0], np.arange(SIZE) % 3)
    for form in rank_one, 0 * X + 5, X[:1], X[:2]:
        found = clone(model).fit(form)
        assert np.isfinite(found.inverse_transform(found.transform(X))).all()
        assert_allclose(found.explained_variance_ratio_[1:], 0, atol=1e-9)
        assert not found.components_[:, np.ptp(form, axis=0) == 0].any()


def test_an_alpha_that_empties_the_components():
    for model in (
        ss.SparsePCA(2, alpha=1e9),
        ss.StructuredPCA(2, alpha=1e9),
        ss.ElasticNetPCA(2, 1e9),
    ):
        assert not model.fit_transform(make_data()).any()
    assert_array_equal(
        ss.ElasticNetPCA(l1=[1e9, 0.1]).fit(make_data()).components_.any(axis=1), [False, True]
    )


@pytest.mark.parametrize(
    "penalty",
    [ss.L1(), ss.KSupport(3), ss.Group(LABELS), ss.LatentGroup(OVERLAPS), ss.Tree(PARENTS, "linf")],
    ids=lambda p: type(p).__name__,
)
def test_sparse_pca_ends_where_neither_factor_can_improve(penalty):
    X = make_data(30)
    model = ss.SparsePCA(3, penalty, tol=1e-11).fit(X)
    found, U = synthesis_objective(
        X, model.components_ * model.strengths_[:, None], model.alpha_, penalty
    )
    V = cp.Variable((3, SIZE))
    value, constraints = conic.matrix_form(penalty, V)
    assert found == pytest.approx(
        conic.minimize(
            cp.sum_squares(X - X.mean(axis=0) - U @ V) / 2 + model.alpha_ * value, constraints
        ),
        rel=1e-5,
    )
    assert np.diff(model.explained_variance_).max() <= 0
    assert (
        0
        < np.count_nonzero(ss.SparsePCA(3, penalty, n_nonzero=6).fit(X).components_, axis=1).max()
        <= 6
    )


def test_sparse_pca_does_as_well_as_scikit_learn():
    X = load_digits().data[:100] / 16
    peer = SparsePCA(5, alpha=0.3, random_state=0).fit(X)
    model = ss.SparsePCA(5, alpha=0.3).fit(X)
    assert (
        synthesis_objective(X, model.components_ * model.strengths_[:, None], 0.3, ss.L1())[0]
        <= 1.001 * peer.error_[-1]
    )


def test_without_a_penalty_they_span_the_principal_components():
    X = make_data()
    expected = PCA(3).fit(X).components_
    for model in ss.SparsePCA(3, alpha=0), ss.ElasticNetPCA(3, 0, 1), ss.CardinalityPCA(3, 99):
        V = model.fit(X).components_
        assert_allclose(V @ expected.T @ expected, V, atol=1e-3)


@pytest.mark.parametrize("shape", [(20, 20), (5, 8, 10)])
@pytest.mark.parametrize("supports", ["rectangle", "convex"])
@pytest.mark.parametrize("n_nonzero", [None, 40])
def test_structured_supports_have_their_shape(shape, supports, n_nonzero):
    X = ss.datasets.make_rectangles(random_state=0)[0]
    for component in ss.StructuredPCA(3, shape, supports, n_nonzero=n_nonzero).fit(X).components_:
        empty = [half for half in ss.groups.grid(shape, supports) if not component[half].any()]
        assert_array_equal(np.flatnonzero(component == 0), np.unique(np.concatenate([[], *empty])))
        assert 0 < np.count_nonzero(component) <= (n_nonzero or 400)


def test_structure_finds_the_three_rectangles():
    X, clean, atoms = ss.datasets.make_rectangles(500, random_state=0)
    models = ss.StructuredPCA(3, (20, 20)).fit(X[:250]), ss.SparsePCA(3).fit(X[:250])
    errors = [
        np.linalg.norm(each.inverse_transform(each.transform(X[250:])) - clean[250:])
        for each in models
    ]
    assert errors[0] < errors[1]
    assert {tuple(each) for each in models[0].components_ != 0} == {
        tuple(each) for each in atoms != 0
    }


@pytest.mark.parametrize("n, p", [(60, 8), (15, 70), (25, 200)])
def test_elastic_net_pca_follows_the_plain_alternation(n, p):
    X = make_data(n, p)
    X -= X.mean(axis=0)
    A, l1, l2, share = PCA(2).fit(X).components_.T, np.array([3.0, 1.0]), 0.5, (n - 1) / n
    for _ in range(300):
        fits = [
            ElasticNet(
                share * (own / 2 + l2), l1_ratio=own / (own + 2 * l2), tol=1e-12, max_iter=10**5
            ).fit(X, X @ a)
            for own, a in zip(l1, A.T, strict=True)
        ]
        V = np.array([fit.coef_ for fit in fits])
        left, _, right = np.linalg.svd(X.T @ X @ V.T, full_matrices=False)
        A = left @ right
    for model, given in (
        (ss.ElasticNetPCA(2, l1, l2, tol=1e-7), X),
        (ss.ElasticNetPCA(2, l1, l2, True, tol=1e-7), np.cov(X.T)),
    ):
        assert_allclose(
            np.abs(model.fit(given).components_),
            np.abs(V) / np.linalg.norm(V, axis=1, keepdims=True),
            atol=1e-3,
        )
    assert_array_equal(
        np.count_nonzero(ss.ElasticNetPCA(n_nonzero=[5, 2]).fit(X).components_, axis=1), [5, 2]
    )


def best_variance(C, count):
    supports = np.array(list(itertools.combinations(range(len(C)), count)))
    return np.linalg.eigvalsh(C[supports[:, :, None], supports[:, None, :]]).max()


@pytest.mark.parametrize("method", ["power", "sdp"])
@pytest.mark.parametrize("deflation", ["schur", "projection", "hotelling"])
def test_cardinality_pca_is_the_exhaustive_optimum(method, deflation):
    for count in range(1, 14):
        C = np.corrcoef(load_wine().data.T)
        model = ss.CardinalityPCA(3, count, method, True, deflation).fit(C)
        for x, bound in zip(model.components_, model.upper_bound_, strict=True):
            assert np.count_nonzero(x) <= count
            assert x @ C @ x == pytest.approx(best_variance(C, count), rel=1e-9)
            assert x @ C @ x <= bound
            w, rest = C @ x, np.eye(13) - np.outer(x, x)
            C = {
                "schur": C - np.outer(w, w) / (x @ w),
                "projection": rest @ C @ rest,
                "hotelling": C - x @ w * np.outer(x, x),
            }[deflation]


@pytest.mark.parametrize("count", [2, 6, 15])
def test_the_relaxation_is_cvxpys(count):
    C = np.corrcoef(make_data(25, 30).T)
    Z = cp.Variable((30, 30), PSD=True)
    value = -conic.minimize(-cp.trace(C @ Z), [cp.trace(Z) == 1, cp.sum(cp.abs(Z)) <= count])
    assert (
        value - 1e-7
        <= ss.CardinalityPCA(1, count, "sdp", True, tol=1e-5).fit(C).upper_bound_[0]
        <= value * (1 + 2e-5)
    )


@pytest.mark.parametrize("deflation", ["schur", "projection", "hotelling"])
def test_wide_data_need_no_covariance(monkeypatch, deflation):
    X = sparse.csr_array(make_data(20, 60).clip(1.5) - 1.5)
    model = ss.CardinalityPCA(3, 6, deflation=deflation)
    expected = clone(model).fit(X)
    monkeypatch.setattr("structsparse.components.cardinality.MAX_STORED_SIDE", 10)
    assert_allclose(model.fit(X).components_, expected.components_, atol=1e-7)
    assert (model.upper_bound_ >= expected.upper_bound_ * (1 - 1e-6)).all()


@pytest.mark.parametrize(
    "model",
    [
        ss.StructuredPCA(1, tol=1e-12),
        ss.StructuredPCA(1, (12, 10), "convex", 0.3, tol=1e-12),
        ss.StructuredPCA(1, exponent=1, tol=1e-12),
        ss.ElasticNetPCA(2),
        ss.CardinalityPCA(2, 4),
        ss.CardinalityPCA(2, 30),
    ],
    ids=repr,
)
def test_leaving_out_constant_columns_changes_nothing(monkeypatch, model):
    X = np.zeros((10, 120))
    X[:, np.random.default_rng(0).choice(70, 20, replace=False) + 20] = make_data(10, 20)
    found = [clone(model).fit(form) for form in (X, sparse.csr_array(X))]
    monkeypatch.setattr("structsparse.components.data.MAX_COPIED_NUMBERS", 0)
    expected = clone(model).fit(X)
    for each in found:
        assert_allclose(each.components_, expected.components_, atol=1e-3)
        assert getattr(each, "alpha_", 0) == pytest.approx(getattr(expected, "alpha_", 0))


def test_on_many_columns_no_swap_gains_and_the_discs_bound():
    X = np.random.default_rng(0).standard_normal((80, 330))
    model, C = ss.CardinalityPCA(2, 12).fit(X), np.cov(X.T)
    for x, bound in zip(model.components_, model.upper_bound_, strict=True):
        links = np.sort(np.abs(C - np.diag(C.diagonal())))[:, -11:]
        assert bound == pytest.approx((C.diagonal() + links.sum(axis=1)).max())
        for place in np.flatnonzero(x):
            rest = x * (np.arange(330) != place) / np.sqrt(1 - x[place] ** 2)
            own, other, link = rest @ C @ rest, C.diagonal()[x == 0], (C @ rest)[x == 0]
            assert ((own + other) / 2 + np.hypot((own - other) / 2, link)).max() <= x @ C @ x
        C = C - np.outer(C @ x, C @ x) / (x @ C @ x)


@pytest.mark.parametrize("seed", [1, 8, 13, 25])
def test_rounding_residue_is_no_component(seed):
    X = np.random.default_rng(seed).standard_normal((30, 12))
    with pytest.raises(ValueError, match="least support"):
        ss.SparsePCA(2, ss.Group(np.arange(12) // 6), n_nonzero=4).fit(X)


def test_bad_input_is_named():
    X = make_data()
    for model, given, message in [
        (ss.StructuredPCA(2, (5, 5)), X, "25 cells"),
        (ss.StructuredPCA(supports="round"), X, "supports"),
        (ss.SparsePCA(10**9), X, "limit"),
        (ss.SparsePCA(), X * np.nan, "NaN"),
        (ss.SparsePCA(alpha=1.0, n_nonzero=2), X, "not both"),
        (ss.SparsePCA(2, ss.Group(np.arange(12) // 6), n_nonzero=4), X, "least support"),
        (ss.ElasticNetPCA(2, [1, 2, 3]), X, "one for each"),
        (ss.ElasticNetPCA(precomputed=True), X, "square"),
        (ss.ElasticNetPCA(precomputed=True), X[:SIZE], "not symmetric"),
        (ss.CardinalityPCA(precomputed=True), -np.eye(3), "semi-definite"),
        (ss.CardinalityPCA(n_nonzero=0), X, "n_nonzero"),
        (ss.CardinalityPCA(method="sdp"), np.ones((2, 4000)), "limit of 3,000"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(given)
