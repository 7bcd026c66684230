"""Many targets, missing targets and tasks, by CVXPY's measure."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.datasets import load_breast_cancer, load_wine

import structsparse as ss
from catalog import FREE_AND_EXCLUDED, LABELS, OVERLAPS, PARENTS, SIZE
from problems import DELTA, make_data, make_model, total_loss
from reference import conic, low_rank
from reference.losses import pointwise
from structsparse.linear import reduced_rank_direct

MATRIX_PENALTIES = [
    ss.MultiTask(),
    ss.MultiTask("linf"),
    ss.MultiTask(weights=FREE_AND_EXCLUDED),
    ss.TraceNorm(),
    ss.SpectralKSupport(2),
    ss.SpectralKSupport(2, squared=False),
]
TYING = [
    ss.Group(LABELS, across_targets=True),
    ss.Group(LABELS, l1_ratio=0.3, across_targets=True),
    ss.LatentGroup(OVERLAPS, across_targets=True),
    ss.OverlappingGroup(OVERLAPS, "linf", across_targets=True),
    ss.Tree(PARENTS, across_targets=True),
]
CASES = [
    ("squared", "full"),
    ("squared", "missing"),
    ("squared", "tasks"),
    ("huber", "missing"),
    ("poisson", "full"),
    ("logistic", "tasks"),
    ("multinomial", "full"),
]


def name(penalty):
    return type(penalty).__name__


def make_targets(n, d, loss="squared", count=3, **options):
    X, _ = make_data(n, d, **options)
    rng = np.random.default_rng(1)
    signal = X[:, :4] @ rng.standard_normal((4, 2)) @ rng.standard_normal((2, count))
    signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
    if loss == "poisson":
        return X, rng.poisson(np.exp(0.5 * signal)).astype(float)
    Y = signal + 0.7 * rng.standard_normal(signal.shape)
    return X, (Y > 0).astype(float) if loss == "logistic" else Y + np.arange(count)


def make_case(loss, form, n=45):
    """X, the arguments of fit, and the targets as a matrix with NaN."""
    if loss == "multinomial":
        X, y = make_data(n, SIZE, loss, density=0.7)
        return X, {"y": y}, y
    X, Y = make_targets(n, SIZE, loss, density=0.7)
    rng = np.random.default_rng(2)
    if form == "tasks":
        task = rng.choice(3, n, p=[0.25, 0.3, 0.45])
        given = {"y": Y[np.arange(n), task], "task": np.array(["a", "b", "c"])[task]}
        return X, given, np.where(task[:, None] == np.arange(3), Y, np.nan)
    Y[rng.random(Y.shape) < 0.3 * (form == "missing")] = np.nan
    return X, {"y": Y}, Y


@pytest.mark.parametrize("loss, form", CASES)
@pytest.mark.parametrize("penalty", MATRIX_PENALTIES + TYING + [ss.L1(), ss.KSupport(3)], ids=name)
def test_fits_are_optimal_and_their_gaps_honest(penalty, loss, form):
    X, given, Y = make_case(loss, form)
    weights = np.random.default_rng(3).integers(0, 4, len(X)) * 0.5
    W = cp.Variable((3, SIZE))
    value, constraints = conic.matrix_form(penalty, W)
    eta = X @ W.T + np.ones((len(X), 1)) @ cp.Variable((1, 3))
    least = conic.minimize(
        total_loss(conic.pointwise_loss, loss, eta, Y, weights) + 0.05 * value, constraints
    )
    for layout, solver, tol in (
        (np.array, "auto", 1e-2),
        (np.asfortranarray, "fista", 1e-7),
        (sparse.csc_array, "auto", 1e-7),
    ):
        model = make_model(loss, penalty, 0.05, solver=solver, tol=tol)
        model.fit(layout(X), sample_weight=weights, **given)
        found = total_loss(pointwise, loss, X @ model.coef_.T + model.intercept_, Y, weights)
        if penalty in TYING:
            found += 0.05 * conic.minimize(value, [*constraints, W == model.coef_])  # noqa: SIM300
        else:
            found += 0.05 * np.sum(penalty(model.coef_))
        assert least - 1e-6 <= found <= least + model.dual_gap_ + 1e-6
        assert model.dual_gap_ <= 3 * tol


@pytest.mark.parametrize("n, d, count", [(30, 300, 5), (200, 40, 20), (40, 25, 70)])
@pytest.mark.parametrize("penalty", MATRIX_PENALTIES[:2] + MATRIX_PENALTIES[3:4], ids=name)
def test_paths_on_collinear_columns_are_certified_in_numpy(instruction_set, penalty, n, d, count):
    X, Y = make_targets(n, d, count=count, correlation=0.9)
    path = ss.fit_path(X, Y, penalty, alphas=12, eps=0.01)
    assert path.coefs[[0]].nnz == 0 < path.coefs[[1]].nnz
    for alpha, W, b in zip(
        path.alphas, path.coefs.toarray().reshape(12, count, d), path.intercepts, strict=True
    ):
        residual = Y - X @ W.T - b
        dual = residual * min(1, alpha * n / penalty.dual_norm(residual.T @ X))
        gap = (np.sum(residual**2 + dual**2) / 2 - np.sum(dual * Y)) / n + alpha * penalty(W)
        assert gap <= 1.01e-6 * path.null_objective


@pytest.mark.parametrize("shape", [(3, 7), (7, 3), (1, 4), (5, 5)])
@pytest.mark.parametrize("scale", [1, 1e-160, 1e160])
def test_spectral_operators_follow_the_singular_values(shape, scale):
    rng = np.random.default_rng(0)
    left, values, right = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    for spectrum in values, values * np.geomspace(1, 1e-12, len(values)), np.ones_like(values):
        V = left * spectrum @ right * scale
        for matrix, vector in (
            (ss.TraceNorm(), ss.L1()),
            (ss.SpectralKSupport(2, False), ss.KSupport(2, False)),
        ):
            assert matrix(V) / scale == pytest.approx(vector(spectrum), rel=1e-12)
            assert matrix.dual_norm(V) / scale == pytest.approx(
                vector.dual_norm(spectrum), rel=1e-12
            )
            for step in 0, 1e-9, 0.4, 100:
                assert_allclose(
                    matrix.prox(V, step * scale) / scale,
                    left * vector.prox(spectrum, step) @ right,
                    atol=1e-12,
                )


def test_operators_of_known_values():
    W = np.array([[3.0, 0, 1], [4, 0, -2]])
    assert ss.MultiTask()(W) == pytest.approx(5 + np.sqrt(5))
    assert ss.MultiTask("linf").norm(W) == 6
    assert ss.MultiTask("linf").dual_norm(W) == 7
    assert_allclose(ss.MultiTask().prox(W, 2.5), [[1.5, 0, 0], [2, 0, 0]])
    assert ss.SpectralKSupport(2)(W) == pytest.approx(15)
    assert_allclose(ss.SpectralKSupport(2).prox(W, 1.0), W / 2)
    for penalty in ss.MultiTask(), ss.TraceNorm():
        with pytest.raises(ValueError, match="NaN"):
            penalty.prox(W * np.nan)
        with pytest.raises(ValueError, match="dimensions"):
            penalty(np.ones((2, 2, 2)))


def test_trace_norm_agrees_with_reweighted_least_squares():
    X, Y = make_targets(60, 10, count=6)
    model = ss.SparseRegressor(ss.TraceNorm(), 0.3, tol=1e-10).fit(X, Y)
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    expected = low_rank.trace_by_reweighting(X, Y, 0.3, 1e-9)
    found, least = (low_rank.trace_objective(X, Y, 0.3, W) for W in (model.coef_, expected))
    assert least - 1e-6 < found < least + 1e-9
    assert_allclose(model.coef_, expected, atol=1e-3)
    assert 0 < np.linalg.matrix_rank(model.coef_, 1e-10) < 6


def test_a_vector_penalty_fits_each_task_alone():
    X, given, Y = make_case("squared", "tasks", 90)
    X += 1e6
    offset = np.linspace(0, 1, 90)
    for form in np.array, sparse.csr_array:
        model = ss.SparseRegressor(alpha=0.05, tol=1e-10).fit(form(X), offset=offset, **given)
        assert model.tasks_.tolist() == ["a", "b", "c"]
        predicted = model.predict(form(X), offset, given["task"])
        for label in "abc":
            rows = given["task"] == label
            alone = ss.SparseRegressor(alpha=0.05, tol=1e-10).fit(
                X[rows], given["y"][rows], offset=offset[rows]
            )
            assert_allclose(predicted[rows], alone.predict(X[rows], offset[rows]), atol=1e-4)
            assert_allclose(model.predict(X[rows], offset[rows], label), predicted[rows], atol=1e-6)


def test_standardize_uses_one_scale_for_all_tasks():
    X, given, _ = make_case("squared", "tasks")
    model = ss.SparseRegressor(ss.MultiTask(), 0.1, standardize=True, tol=1e-10).fit(X, **given)
    scaled = ss.SparseRegressor(ss.MultiTask(), 0.1, tol=1e-10).fit(
        aslinearoperator(X / X.std(axis=0)), **given
    )
    assert_allclose(model.coef_ * X.std(axis=0), scaled.coef_, atol=1e-4)


@pytest.mark.parametrize("loss, form", CASES)
@pytest.mark.parametrize("penalty", [ss.MultiTask(), ss.TraceNorm()], ids=name)
def test_cross_validation_beats_the_empty_model(penalty, loss, form):
    X, given, _ = make_case(loss, form, 150)
    classifies = loss in ("logistic", "multinomial")
    for scoring in None, "accuracy" if classifies else "r2":
        model = (ss.SparseClassifierCV if classifies else ss.SparseRegressorCV)(
            penalty, 8, loss, scoring=scoring
        )
        model.fit(X, **given)
        assert model.coef_.shape == (3, SIZE)
        assert model.best_score_ > model.cv_results_["mean_test_score"][0] + 0.03
        assert model.score(X, **given) > 0.1


def test_tasks_with_one_row_or_one_class():
    X, given, _ = make_case("logistic", "tasks", 60)
    given["task"][0] = "d"
    given["y"][given["task"] == "a"] = 1
    model = ss.SparseClassifierCV(ss.MultiTask(), 6).fit(X, **given)
    assert np.isfinite(model.intercept_).all()
    assert_array_equal(model.predict(X, task="a"), 1)


def test_shapes_and_names():
    X, Y = make_targets(50, 6)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    targets = pd.DataFrame(Y).astype("Float64")
    targets.iloc[0, 1] = pd.NA
    model = ss.SparseRegressor(ss.MultiTask(), 0.4).fit(frame, targets)
    assert set(model.selected_groups_) == set(frame.columns[model.coef_.all(axis=0)]) != set()
    assert model.predict(frame).shape == (50, 3)
    assert ss.SparseRegressor().fit(X, Y[:, :1]).predict(X).shape == (50, 1)
    assert ss.fit_path(X, Y[:, :1], alphas=3).intercepts.shape == (3, 1)


def test_bad_input_is_named():
    X, given, Y = make_case("squared", "tasks")
    model = ss.SparseRegressor(ss.MultiTask()).fit(X, **given)
    for call, message in [
        (lambda: model.predict(X[:2], task=["a", "z"]), "task 'z'"),
        (lambda: model.predict(X), "needs task="),
        (lambda: model.fit(X, given["y"], task=given["task"][1:]), "task has 44"),
        (lambda: model.fit(X, given["y"], task=[None] + ["a"] * 44), "task has a missing"),
        (
            lambda: model.fit(X, sample_weight=given["task"] != "b", **given),
            "task 'b' has no weight",
        ),
        (lambda: model.fit(X, Y * [1, np.nan, 1]), "Column 1 of y"),
        (lambda: model.fit(X, Y * np.inf), "infinity"),
        (
            lambda: ss.SparseClassifier().fit(X, np.arange(45) % 3, task=given["task"]),
            "two classes",
        ),
        (lambda: ss.SparseRegressor().fit(X, Y).predict(X, task="a"), "without task="),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("n, d", [(80, 10), (15, 40)])
@pytest.mark.parametrize("alpha", [0.0, 0.2])
def test_reduced_rank_is_the_projected_ridge_fit(n, d, alpha):
    X, Y = make_targets(n, d, count=5)
    expected = low_rank.reduced_rank(X - X.mean(axis=0), Y - Y.mean(axis=0), 2, alpha)
    for form in [np.array, sparse.csr_array] + [aslinearoperator] * (alpha > 0 or n > d):
        model = ss.ReducedRankRegressor(2, alpha, tol=1e-11).fit(form(X), Y)
        assert_allclose(model.coef_, expected, atol=1e-4)
        assert_allclose(model.predict(X).mean(axis=0), Y.mean(axis=0), atol=1e-6)
        assert_allclose(model.loadings_ @ model.components_, model.coef_, atol=1e-10)


@pytest.mark.parametrize("n, d", [(100, 30), (30, 40), (30, 100)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_reduced_rank_standardizes_by_the_standard_deviation(n, d, fit_intercept, monkeypatch):
    monkeypatch.setattr(reduced_rank_direct, "BAND_NUMBERS", 0)
    monkeypatch.setattr(reduced_rank_direct, "LEAST_BAND", 16)
    X, Y = make_targets(n, d, count=4)
    X = np.c_[X + 2, np.full(n, 3.0)]
    sizes = np.r_[X[:, :-1].std(axis=0), 3]
    centered = (each - fit_intercept * each.mean(axis=0) for each in (X / sizes, Y))
    expected = low_rank.reduced_rank(*centered, 2, 0.3) / sizes
    model = ss.ReducedRankRegressor(2, 0.3, fit_intercept=fit_intercept, standardize=True)
    for form in np.array, np.asfortranarray, sparse.csr_array:
        assert_allclose(model.fit(form(X), Y).coef_, expected, atol=1e-8)


def test_reduced_rank_interpolates_wide_data_in_mixed_units():
    X, Y = make_targets(30, 2500, count=3)
    X[:, ::700] *= 1e8
    assert_allclose(ss.ReducedRankRegressor(3).fit(X, Y).predict(X), Y, atol=1e-6)


def test_alternating_finds_the_direct_solution():
    X, Y = make_targets(60, 8, count=4)
    direct = ss.ReducedRankRegressor(2, 0.1).fit(X, Y)
    stacked = ss.ReducedRankRegressor(2, 0.1, tol=1e-11).fit(
        np.tile(X, (4, 1)), Y.T.ravel(), task=np.arange(240) // 60
    )
    assert_allclose(stacked.coef_, direct.coef_, atol=1e-3)


@pytest.mark.parametrize("loss, form", CASES[1:])
@pytest.mark.parametrize("alpha", [0.0, 0.05])
def test_the_general_factorisation_ends_where_no_factor_can_improve(loss, form, alpha):
    X, given, Y = make_case(loss, form, 240)
    is_regression = loss not in ("logistic", "multinomial")
    model = (
        ss.ReducedRankRegressor(1, alpha, loss, delta=DELTA)
        if is_regression
        else ss.ReducedRankClassifier(1, alpha)
    )
    model.fit(X, **given)
    assert np.linalg.matrix_rank(model.coef_, 1e-9) == 1
    ones = np.ones(len(X))
    found = (
        total_loss(pointwise, loss, X @ model.coef_.T + model.intercept_, Y, ones)
        + alpha * np.sum(model.coef_**2) / 2
    )
    for W in model.loadings_ @ cp.Variable((1, SIZE)), cp.Variable((3, 1)) @ model.components_:
        eta = X @ W.T + ones[:, None] @ cp.Variable((1, 3))
        least = conic.minimize(
            total_loss(conic.pointwise_loss, loss, eta, Y, ones) + alpha * cp.sum_squares(W) / 2, []
        )
        assert found <= least + 1e-5


@pytest.mark.parametrize("penalty", [ss.TraceNorm(), ss.MultiTask("linf")], ids=name)
def test_columns_in_very_different_units(penalty):
    table = load_breast_cancer().data
    X, Y = table[:, 5:], table[:, :5]
    for alpha in 10, 0.1, 1e-3:
        assert ss.SparseRegressor(penalty, alpha).fit(X, Y).dual_gap_ <= 1e-6 * Y.var(axis=0).sum()
    X, y = load_wine(return_X_y=True)
    assert ss.SparseClassifierCV(penalty, 10).fit(X, y).score(X, y) > 0.95


def test_dates_as_tasks():
    X, given, _ = make_case("squared", "tasks")
    dates = pd.date_range("2020", periods=3).as_unit("ns")[np.arange(45) % 3]
    model = ss.SparseRegressor().fit(X, given["y"], task=dates)
    assert_array_equal(model.predict(X, task=list(dates)), model.predict(X, task=dates))
