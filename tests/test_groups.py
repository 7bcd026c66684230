"""The ways to write groups, and what a fit tells about them."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV

import structsparse as ss
from problems import LOSSES, make_data, make_model, objective
from reference import conic, structured
from structsparse.penalties import Group, LatentGroup, OverlappingGroup, Tree

X, y = make_data(60, 6)
FRAME = pd.DataFrame(X, columns=list("abcdef"))


def squares(side):
    """The 3 × 3 windows of a grid."""
    return sliding_window_view(np.arange(side**2).reshape(side, side), (3, 3)).reshape(-1, 9)


def test_weights_follow_their_labels():
    w = np.array([3.0, 4, 1, 2])
    assert Group([2, 2, 0, 1], weights={2: 10, 0: 100, 1: 1000})(w) == 50 + 100 + 2000
    assert Group(["z", "z", "a", "m"], weights={"z": 10, "a": 100})(w) == 50 + 100 + 2
    assert Group([(0, 1), range(2, 4)], "linf", [10, 1])(w) == 42


@pytest.mark.parametrize(
    "groups",
    [
        np.array(["p", "q", "p", "r", "q", "r"]),
        pd.Series(["r", "q", "r", "p", "q", "p"], index=list("fedcba")),
        np.array([[0, 2], [1, 4], [3, 5]]),
        {"p": {0, 2}, "q": (1, 4, 4), "r": np.array([5, 3])},
        {"p": ["a", "c", "unknown"], "q": ["b", "e"], "r": ["d", "f"], "s": ["absent"]},
    ],
)
def test_every_way_to_write_groups(groups):
    expected = ss.SparseRegressor(Group([0, 1, 0, 2, 1, 2]), tol=1e-12).fit(X, y).coef_
    assert_allclose(
        ss.SparseRegressor(Group(groups), tol=1e-12).fit(FRAME, y).coef_, expected, atol=1e-5
    )


def test_named_pathways_with_repeated_and_missing_genes():
    frame = pd.DataFrame(X, columns=["TP53", "MYC", "TP53", "EGFR", "KRAS", "AKT1"])
    sets = {"death": ["TP53", "BAX"], "growth": ["MYC", "EGFR", "BAX", "RAS"], "none": ["FOS"]}
    model = ss.SparseRegressor(LatentGroup(sets, ungrouped="drop"), 0.1)
    model.fit(frame, X[:, 0] - X[:, 2])
    assert model.selected_groups_ == ["death"]
    assert model.group_strengths_ == {
        "death": pytest.approx(np.linalg.norm(model.coef_)),
        "growth": 0,
    }
    assert model.n_unmeasured_ == 3
    assert_array_equal(np.flatnonzero(model.coef_), [0, 2])
    assert_allclose(model.predict(frame), X @ model.coef_ + model.intercept_)
    with pytest.raises(ValueError, match="columns of X"):
        model.predict(frame.iloc[:, ::-1])
    assert not hasattr(model.set_params(penalty=None).fit(X, y), "selected_groups_")


@pytest.mark.parametrize(
    "penalty, data, cause",
    [
        (Group([[0, 1, 2], [2, 3, 4, 5]]), X, "LatentGroup .* OverlappingGroup"),
        (Group([[0, 1]]), X, '4 of the 6 features are in no group.*"drop".*"singleton".*"free"'),
        (Group([[0, 1]], ungrouped="keep"), X, "ungrouped"),
        (LatentGroup({"a": range(7)}), X, "'a' has the index 6"),
        (LatentGroup([range(6), [-1]]), X, "index -1"),
        (OverlappingGroup({"a": range(6), "b": []}), X, "'b' is empty"),
        (OverlappingGroup([range(6)], member_weights=[[1, 2]]), X, "member_weights"),
        (Group([0, 0, 1]), X, "3 labels"),
        (Group([0, 0, 1, 1, 2, 2], weights=[1, 2, 3]), X, "must be a dict"),
        (Group([0, 0, 1, 1, 2, 2], weights={3: 1}), X, "do not exist"),
        (Group([0, 0, 1, 1, 2, 2], weights={0: -1}), X, "non-negative"),
        (Group([0, 0, 1, 1, 2, 2], "l1"), X, "norm"),
        (Group([[0.5, 1]]), X, "integer positions"),
        (Group({"p": ["a"]}), X, "DataFrame"),
        (LatentGroup({"p": ["7157", "4609"]}), FRAME, "'4609', '7157'.*'a', 'b'"),
        (LatentGroup([[1, 2]]), pd.DataFrame(X, columns=range(1, 7)), "as strings.*to_numpy"),
        (Tree([-1, 0, 3, 4, 2, 0]), X, "cycle through node [234]"),
        (Tree([-1, 0, 0, 0, 0, 6]), X, r"parents\[5\] is 6"),
        (Tree([-1, 0]), X, "2 features"),
        (Tree([-1, 0], nodes=[0, 0, 1, 1, 1, 2]), X, "nodes holds 2"),
    ],
)
def test_bad_groups(penalty, data, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        ss.SparseRegressor(penalty).fit(data, y)


def test_groups_that_form_no_tree():
    with pytest.raises(ValueError, match="'b' and 'a' overlap"):
        Tree.from_groups({"all": range(4), "a": [0, 1], "b": [1, 2]})


def test_norm_is_a_parameter_and_a_method():
    penalty = Group([0, 0, 1])
    assert (penalty.norm, penalty.norm([3, 4, 0])) == ("l2", pytest.approx(5 * np.sqrt(2)))
    assert penalty.set_params(norm="linf").norm([3, 4, 0]) == 4
    search = GridSearchCV(
        ss.SparseRegressor(Group([0, 0, 1, 1, 2, 2])), {"penalty__norm": ["l2", "linf"]}
    )
    assert np.ptp(search.fit(X, y).cv_results_["mean_test_score"]) > 0


def test_a_parameter_that_is_changed_in_place_counts():
    weights = np.ones(2)
    penalty = Tree([-1, 0], weights=weights)
    assert penalty([0, 1]) == 2
    weights[1] = 5
    assert penalty([0, 1]) == 6


@pytest.mark.parametrize("form", [range, np.arange, lambda *ends: list(range(*ends))])
def test_groups_that_are_changed_in_place_count(form):
    w = [1, 20, 300]
    for groups in [form(0, 2), form(2, 3)], {0: form(0, 2), 1: form(2, 3)}:
        penalty = OverlappingGroup(groups, "linf", ungrouped="free")
        assert penalty(w) == 320
        groups[1] = form(0, 1)
        assert penalty(w) == 21
        if form is not range:
            groups[0][1] = 2
            assert penalty(w) == 301


def test_a_matrix_penalty_follows_its_shape_and_parameters():
    penalty = ss.MultiTask("linf")
    assert [penalty(np.ones(shape)) for shape in [(2, 3), (3, 2), 6]] == [3, 2, 6]
    assert penalty.set_params(weights=np.arange(6))(np.ones(6)) == 15


def test_decomposition_sums_to_w_and_attains_the_norm():
    groups, weights = [[2, 0, 1], [2, 3], [3, 4, 5], [5]], [1, 2, 1.5, 0]
    w = np.array([1.0, -2, 3, 0.5, 0, 7])
    penalty, total = LatentGroup(groups, weights), np.zeros(6)
    parts = penalty.decompose(w)
    for group, part in zip(groups, parts, strict=True):
        total[group] += part
    assert_allclose(total, w)
    assert np.dot(weights, [np.linalg.norm(part) for part in parts]) == pytest.approx(penalty(w))


def test_the_latent_norm_of_a_constant_along_a_long_chain():
    """Every other window tiles the line, and the constant itself is a dual point of norm 1."""
    penalty = LatentGroup([range(first, min(first + 10, 2000)) for first in range(0, 2000, 5)])
    assert penalty(np.ones(2000)) == pytest.approx(2000, 1e-13)


@pytest.mark.parametrize("decades", [0, 12])
@pytest.mark.parametrize("kind", ["chain", "grid", "graph"])
def test_the_latent_prox_is_optimal_on_large_clusters(kind, decades):
    rng = np.random.default_rng(0)
    groups = {
        "chain": ss.groups.windows(400, 5, 1),
        "grid": squares(20),
        "graph": rng.choice(200, (800, 2)) * 2 + [0, 1],
    }[kind]
    penalty = LatentGroup(groups, ungrouped="singleton")
    v = rng.standard_normal(400) * 10 ** rng.uniform(-decades, 0, 400)
    x = penalty.prox(v, 0.01)
    assert penalty.dual_norm(v - x) == pytest.approx(0.01, rel=1e-11)
    assert (v - x) @ x == pytest.approx(0.01 * penalty(x), rel=1e-11)


@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_operators_where_nine_groups_share_each_variable(norm):
    penalty = OverlappingGroup(squares(12), norm, np.ones(100))
    v = np.random.default_rng(0).standard_normal(144)
    x = cp.Variable(144)
    value = cp.sum(cp.norm(x[squares(12)], 2 if norm == "l2" else "inf", axis=1))
    step = 0.45
    least = conic.minimize(cp.sum_squares(x - v) / 2 + step * value, [])
    found = penalty.prox(v, step)
    assert np.sum((found - v) ** 2) / 2 + step * penalty(found) == pytest.approx(least, rel=1e-8)
    for u in v, v * np.bincount(squares(12).ravel()):
        most = -conic.minimize(-u @ x, [value <= 1])
        assert penalty.dual_norm(u) == pytest.approx(most, rel=1e-6)


@pytest.mark.parametrize("has_member_weights", [False, True])
def test_the_overlapping_prox_where_groups_verge_on_zero(has_member_weights):
    rng, windows = np.random.default_rng(0), np.array(ss.groups.windows(300, 5, 1))
    d = rng.uniform(0.8, 1.2, windows.shape) if has_member_weights else np.ones(windows.shape)
    penalty = OverlappingGroup(windows, member_weights=list(d) if has_member_weights else None)
    v, x = rng.standard_normal(300), cp.Variable(300)
    value = np.sqrt(5) * cp.sum(cp.norm(cp.multiply(d, x[windows]), axis=1))
    for step in 0.18, 0.22, 0.26:
        found = penalty.prox(v, step)
        assert (v - found) @ found == pytest.approx(step * penalty(found), rel=1e-11)
        least = conic.minimize(cp.sum_squares(x - v) / 2 + step * value, [])
        assert np.sum((found - v) ** 2) / 2 + step * penalty(found) <= least * (1 + 1e-9)


def test_a_flow_that_starts_from_other_signals_levels_is_still_exact():
    penalty = OverlappingGroup(squares(8), "linf")
    signals = np.random.default_rng(0).standard_normal((30, 64))
    codes = ss.sparse_encode(signals, np.eye(64), penalty, 0.8, tol=1e-12)
    assert_allclose(codes, penalty.prox(signals, 0.8), atol=1e-6)


@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_a_random_forest_matches_the_reference(instruction_set, norm):
    rng = np.random.default_rng(0)
    parents = np.array([rng.integers(max(i - 20, -1), i) for i in range(300)])
    order = rng.permutation(300)
    parents = np.where(parents < 0, -1, order[parents])[np.argsort(order)]
    v = rng.standard_normal((5, 300)).round(1)
    expected = structured.prox_nested(v, structured.subtrees(parents), 0.4, norm)
    assert_allclose(Tree(parents, norm).prox(v, 0.4), expected, atol=1e-12)


@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_a_chain_of_a_million_nodes(norm):
    penalty, v = Tree(np.arange(10**6) - 1, norm), np.random.default_rng(0).standard_normal(10**6)
    step = 1e-4 if norm == "l2" else 0.1
    x = penalty.prox(v, step)
    assert (v - x) @ x == pytest.approx(step * penalty(x), rel=1e-8)
    assert penalty.dual_norm(v - x) == pytest.approx(step, rel=1e-6)


def wide_penalties():
    windows = ss.groups.windows(120, 8, 5)
    return [
        Group(np.arange(120) // 6),
        Group(np.arange(120) % 15, "linf", l1_ratio=0.2),
        LatentGroup(windows),
        OverlappingGroup(windows),
        OverlappingGroup(windows, "linf"),
        Tree(ss.groups.balanced_tree([7, 2, 7])),
        Tree(ss.groups.balanced_tree([7, 2, 7]), "linf"),
    ]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", wide_penalties(), ids=lambda p: type(p).__name__)
def test_wide_data_with_an_empty_group_against_cvxpy(loss, penalty):
    X, y = make_data(90, 120, loss, density=0.4)
    X[:, 24:36] = 0
    model = make_model(loss, penalty).fit(sparse.csr_array(X), y)
    least = conic.least_objective(X, y, loss, penalty, model.alpha_, np.ones(90), True, delta=0.5)
    assert -2e-7 <= objective(model, X, y) - least <= model.dual_gap_ + 2e-7
    assert model.coef_.any()


@pytest.mark.parametrize("penalty", wide_penalties(), ids=lambda p: type(p).__name__)
def test_cross_validation_and_warm_starts(penalty):
    X, y = make_data(90, 120)
    search = ss.SparseRegressorCV(penalty, 15, cv=3).fit(X, y)
    assert search.selected_groups_
    assert -search.best_score_ < 0.6 * y.var()
    model = ss.SparseRegressor(penalty, search.alpha_, warm_start=True).fit(X, y)
    assert objective(model, X, y) == pytest.approx(objective(search, X, y), abs=2e-6)
    assert model.fit(X, y).n_iter_ == 1


@pytest.mark.parametrize("kind", [Group, LatentGroup, OverlappingGroup, Tree.from_groups])
def test_groups_across_classes_select_the_same_features(kind):
    X, y = make_data(80, 12, "multinomial")
    groups = [[j] for j in range(12)]
    penalty = kind(groups, weights=np.ones(12), across_targets=True)
    model = ss.SparseClassifier(penalty, 0.08, tol=1e-12).fit(X, y)
    pulls = np.linalg.norm(X.T @ (np.eye(3)[y.astype(int)] - model.predict_proba(X)), axis=1) / 80
    used = model.coef_.any(axis=0)
    assert 0 < used.sum() < 12
    assert_allclose(pulls[used], 0.08, rtol=1e-4)
    assert pulls[~used].max() < 0.08
    assert sorted(model.selected_groups_) == np.flatnonzero(used).tolist()


def test_a_series_follows_column_names_that_are_numbers():
    X, y = make_data(40, 4)
    ids = [7157, 672, 1956, 3845]
    labels, weights = ["a", "a", "b", "b"], [np.inf, 1, 0, 2]
    for kind, values in (ss.Group, labels), (ss.L1, weights):
        expected = ss.SparseRegressor(kind(values), 0.1).fit(X, y).coef_
        by_id = pd.Series(values, ids).sort_index()
        found = ss.SparseRegressor(kind(by_id), 0.1).fit(pd.DataFrame(X, columns=ids), y).coef_
        assert_allclose(found, expected, atol=1e-6)


def test_a_series_of_groups_keeps_its_names():
    X, _ = make_data(40, 3)
    groups = pd.Series({"p": [0, 1], "q": [2]})
    assert ss.SparseRegressor(ss.Group(groups)).fit(X, X[:, 2]).selected_groups_ == ["q"]


def test_a_matrix_of_memberships_is_not_read_as_positions():
    with pytest.raises(ValueError, match="matrix of 0 and 1"):
        ss.LatentGroup(np.array([[1, 1, 0], [0, 1, 1]]), ungrouped="drop").prox(np.ones(3))


def test_labels_fix_the_size_where_there_is_no_x():
    labels = pd.Series(["p", "p", "q", None])
    for given in labels, labels.tolist():
        model = ss.DictionaryLearning(penalty=Group(given, ungrouped="free"), max_iter=1)
        assert model.fit(X).components_.shape == (4, 6)
    assert Tree.from_groups(labels[:3])([3, 4, 2]) == 7


@pytest.mark.parametrize("penalty", [ss.MultiTask(), Tree([-1] * 6, names=list("abcdaa"))])
def test_a_repeated_name_has_the_strength_of_its_strongest_group(penalty):
    frame = FRAME.set_axis(list("abcdaa"), axis=1)
    model = ss.SparseRegressor(penalty, 0.01).fit(frame, 3 * X[:, 0] + X[:, 4])
    assert model.coef_[0] > model.coef_[4] > model.coef_[5] == 0
    assert model.group_strengths_["a"] == pytest.approx(model.coef_[0])
    assert model.selected_groups_.count("a") == 1
