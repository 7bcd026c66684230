import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import structsparse as ss
from reference import low_rank


def make_matrix(n, d, rank=3, share=0.5, noise=0.3, seed=0):
    """The truth, and its noisy cells with NaN in the gaps."""
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, d))
    X = truth + noise * rng.standard_normal((n, d))
    return truth, np.where(rng.random((n, d)) < share, X, np.nan)


def low_rank_part(model):
    return model.row_factors_ * model.singular_values_ @ model.column_factors_.T


def baseline(model):
    return model.mean_ + model.row_offsets_[:, None] + model.column_offsets_


def objective(X, M, alpha):
    return np.nansum((X - M) ** 2) / 2 + alpha * np.linalg.norm(M, "nuc")


def true_gap(X, model):
    X, M = X - baseline(model), low_rank_part(model)
    residual, observed = np.nan_to_num(X - M), np.nan_to_num(X)
    largest = model.alpha_ / max(np.linalg.norm(residual, 2), 1e-300)
    dual = residual * np.clip(
        np.sum(residual * observed) / max(np.sum(residual**2), 1e-300), 0, largest
    )
    return objective(X, M, model.alpha_) - np.sum(dual * observed) + np.sum(dual**2) / 2


@pytest.mark.parametrize(
    "shape, alpha", [((30, 20), 2.0), ((12, 40), 0.5), ((25, 3), 1.0), ((1, 6), 0.1)]
)
def test_the_optimum_is_soft_imputes(instruction_set, shape, alpha):
    X = make_matrix(*shape)[1]
    model = ss.MatrixCompletion(alpha, center=False, tol=1e-9).fit(X)
    expected = objective(X, low_rank.soft_impute(X, alpha, 600), alpha)
    assert objective(X, low_rank_part(model), alpha) == pytest.approx(expected, rel=1e-6)
    assert_allclose(model.row_factors_.T @ model.row_factors_, np.eye(model.rank_), atol=1e-10)


@pytest.mark.parametrize("seed", range(40))
def test_the_gap_is_never_below_the_true_one(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(2, 150, 2)
    X = make_matrix(n, d, rng.integers(1, 12), rng.uniform(0.05, 1), rng.choice([0, 0.3, 3]), seed)[
        1
    ]
    X *= rng.lognormal(0, seed % 2, d)
    X[0, 0] = 1
    tol, center = 10.0 ** -rng.integers(2, 9), bool(seed % 3)
    alpha = ss.MatrixCompletion(center=center, tol=1.0).fit(X).alpha_ * 10 ** rng.uniform(-1.3, 0.7)
    model = ss.MatrixCompletion(alpha, center, tol).fit(X)
    null = np.nansum((X - baseline(model)) ** 2) / 2
    assert true_gap(X, model) - 1e-12 * null <= model.dual_gap_ <= tol * null


def test_a_matrix_too_large_to_verify_is_certified_too():
    X = make_matrix(1500, 1400, 4, 0.01)[1]
    model = ss.MatrixCompletion(8.0).fit(X)
    assert model.rank_ > 4
    assert true_gap(X, model) <= model.dual_gap_ + 1e-8


def test_offsets_are_a_ridge_regression():
    X = make_matrix(15, 9)[1] + np.arange(9)
    rows, columns = np.nonzero(~np.isnan(X))
    design = np.c_[np.eye(15)[rows], np.eye(9)[columns]]
    expected = Ridge(2.0, fit_intercept=False).fit(design, X[rows, columns] - np.nanmean(X)).coef_
    model = ss.MatrixCompletion(offset_shrinkage=2.0).fit(X)
    assert_allclose(np.r_[model.row_offsets_, model.column_offsets_], expected, atol=1e-8)


def test_every_form_of_input_gives_one_model():
    X = make_matrix(20, 30)[1].round()
    rows, columns = np.nonzero(~np.isnan(X))
    assert (X == 0).any()
    everywhere = np.indices(X.shape).reshape(2, -1)
    model = ss.MatrixCompletion(2.0, tol=1e-11)
    expected = model.fit(X).predict_cells(*everywhere)
    stored = sparse.coo_array((X[rows, columns].astype(int), (rows, columns)))
    for form in (
        stored,
        stored.tocsr(),
        stored.tocsc(),
        stored.tolil(),
        np.ma.masked_invalid(X),
        pd.DataFrame(X).astype("Int64"),
        X.tolist(),
    ):
        assert_allclose(model.fit(form).predict_cells(*everywhere), expected, atol=1e-4)
    users, items = np.array([f"user {i}" for i in range(20)]), 10**15 - 7 * np.arange(30)
    order = np.random.default_rng(0).permutation(len(rows))
    model.fit_cells(pd.Series(users[rows[order]]), items[columns[order]], X[rows, columns][order])
    assert_allclose(
        model.predict_cells(users[everywhere[0]], items[everywhere[1]]), expected, atol=1e-4
    )
    model = pickle.loads(pickle.dumps(model.fit(pd.DataFrame(X, users, items))))
    assert_allclose(model.predict_cells("user 0", items), expected[:30], atol=1e-4)


@pytest.mark.parametrize("scale, shift", [(1e-6, 0), (1e100, 0), (1, 1e8)])
def test_units_do_not_matter(scale, shift):
    X = make_matrix(30, 20)[1]
    found = ss.MatrixCompletion().fit_transform(X * scale + shift)
    assert_allclose((found - shift) / scale, ss.MatrixCompletion().fit_transform(X), atol=1e-3)


def test_unknown_and_empty_rows_get_the_offsets():
    X = make_matrix(10, 8)[1] + 3
    X[4] = X[:, 2] = np.nan
    model = ss.MatrixCompletion(1.0).fit(X)
    expected = model.mean_ + np.array(
        [model.column_offsets_[1]] * 2 + [model.row_offsets_[3]] * 2 + [0]
    )
    assert_allclose(model.predict_cells([4, 99, 3, 3, 99], [1, 1, 2, 99, 99]), expected)
    assert model.recommend(99, 1) == [model.column_offsets_.argmax()]
    assert ss.MatrixCompletion().fit([[2.0, np.nan], [2, 2]]).predict_cells(0, 1) == [2]


def test_a_huge_empty_matrix():
    rng = np.random.default_rng(0)
    X = sparse.coo_array(
        (rng.integers(1, 6, 1000), rng.integers(0, 10**5, (2, 1000))), (10**5, 10**5)
    )
    model = ss.MatrixCompletion().fit(X)
    assert model.rank_ < 5 < ss.MatrixCompletion(1.3).fit(X).rank_
    assert model.predict_cells(0, 0) == pytest.approx(X.data.mean())
    with pytest.raises(ValueError, match="limit"):
        model.transform(X)


def test_transform_and_fold_in_reproduce_the_fit():
    X = make_matrix(40, 25)[1] + 1
    model = ss.MatrixCompletion(2.0, tol=1e-11).fit(X)
    filled, is_gap = model.transform(X), np.isnan(X)
    assert_array_equal(filled[~is_gap], X[~is_gap])
    assert_allclose(filled[is_gap], (baseline(model) + low_rank_part(model))[is_gap], atol=1e-4)
    assert_allclose(model.transform(X[3:4]), filled[3:4])

    seen = np.flatnonzero(~is_gap[3])
    model.fold_in(["twin"] * (len(seen) + 1), [*seen, 77], [*X[3, seen], 5.0])
    gaps = np.flatnonzero(is_gap[3])
    assert_allclose(model.predict_cells("twin", gaps), filled[3, gaps])
    for row in 3, "twin":
        assert_array_equal(model.recommend(row, 4), gaps[np.argsort(-filled[3, gaps])[:4]])
    assert len(model.recommend(3, 1000)) == len(gaps)
    with pytest.raises(ValueError, match="'twin' is in the model"):
        model.fold_in(["twin"], [0], [1.0])


def test_max_rank_recovers_a_noiseless_matrix():
    truth, X = make_matrix(60, 40, noise=0)
    model = ss.MatrixCompletion(0.0, center=False, tol=1e-10, max_rank=3).fit(X)
    assert_allclose(low_rank_part(model), truth, atol=1e-3)
    assert_allclose(model.transform(X), truth, atol=1e-3)
    full = ss.MatrixCompletion(0.0, center=False, max_rank=2).fit(truth)
    assert_allclose(full.singular_values_, np.linalg.svd(truth)[1][:2], rtol=1e-4)


def test_cross_validation_finds_a_good_alpha():
    truth, X = make_matrix(80, 60, noise=1.0)
    model = ss.MatrixCompletionCV().fit(X)
    errors = [
        np.mean((each.transform(X) - truth)[np.isnan(X)] ** 2)
        for each in (
            model,
            *(ss.MatrixCompletion(model.alpha_ * factor).fit(X) for factor in (0.3, 3)),
        )
    ]
    assert errors[0] == min(errors) < 0.25 * truth.var()
    assert len(pd.DataFrame(model.cv_results_)) == len(model.alphas_) < 30


def test_it_imputes_in_a_pipeline():
    truth, X = make_matrix(120, 20, share=0.8)
    pipeline = make_pipeline(ss.MatrixCompletion(), Ridge()).set_output(transform="pandas")
    table = pd.DataFrame(X).add_prefix("x")
    assert pipeline.fit(table[:80], truth[:80, 0]).score(table[80:], truth[80:, 0]) > 0.9


def test_bad_input_is_named():
    X = make_matrix(6, 5)[1]
    model = ss.MatrixCompletion().fit(X)
    twice = sparse.coo_array(([1, 2, 3], ([0, 1, 1], [0, 2, 2])))
    for call, message in [
        (lambda: model.fit(twice), "row 1, column 2 is given twice"),
        (
            lambda: model.fit_cells(["a", "b", "a"], [7, 8, 7], [1, 2, 3]),
            "row 'a', column 7 is given twice",
        ),
        (lambda: model.fit_cells(["a", None], [7, 8], [1, 2]), "rows has a missing"),
        (lambda: model.fit_cells([1, 2], [7, 8], [1]), "one entry for each cell"),
        (lambda: model.fit(X * np.inf), "infinity"),
        (lambda: model.fit(X * np.nan), "no observed"),
        (
            lambda: model.fit(pd.DataFrame({"userId": [1], "movieId": [2], "rating": [3]})),
            "fit_cells",
        ),
        (lambda: model.predict_cells(["1"], [1]), "ids such as '1'"),
        (lambda: model.predict_cells([1, 2], [1, 2, 3]), "cols has 3"),
        (lambda: ss.MatrixCompletion(0.0).fit(X), "max_rank"),
        (lambda: ss.MatrixCompletion(-1.0).fit(X), "alpha"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert model.n_features_in_ == 5


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_a_table_in_mixed_units_is_imputed_better_than_by_means(load):
    truth = load().data
    is_gap = np.random.default_rng(0).random(truth.shape) < 0.2
    X = np.where(is_gap, np.nan, truth)
    model = ss.MatrixCompletion().fit(X)
    filled = model.transform(X)
    assert np.mean(((filled - truth) / truth.std(axis=0))[is_gap] ** 2) < 0.7
    assert_array_equal(filled[~is_gap], truth[~is_gap])
    assert_allclose(model.predict_cells(*np.nonzero(is_gap)), filled[is_gap], rtol=1e-2, atol=1e-3)


def test_labels_are_never_mistaken():
    dates = pd.date_range("2020", periods=20).as_unit("ns")
    table = pd.DataFrame(make_matrix(20, 10)[1], dates)
    model = ss.MatrixCompletion().fit(table)
    expected = ss.MatrixCompletion().fit(table.to_numpy()).predict_cells([0, 1], 3)
    model.fold_in(pd.to_datetime(["2019"]), [0], [1.0])
    for ids in dates[:2], list(dates[:2]), dates[:2].as_unit("s"):
        assert_allclose(model.predict_cells(ids, 3), expected)
    assert model.predict_cells(dates[0], 3) == pytest.approx(expected[0])
    with pytest.raises(ValueError, match="in that order"):
        model.transform(table.iloc[:, ::-1])


def test_zeros_that_a_sparse_form_only_implies_are_gaps():
    X = make_matrix(20, 10)[1].round() + 20
    expected = ss.MatrixCompletion().fit_transform(X)
    for filler in 0.0, np.nan:
        table = pd.DataFrame(X).fillna(filler).astype(pd.SparseDtype(float, filler))
        assert_allclose(ss.MatrixCompletion().fit_transform(table), expected, atol=1e-3)
    with pytest.raises(ValueError, match="pads its blocks"):
        ss.MatrixCompletion().fit(sparse.bsr_array(np.nan_to_num(X), blocksize=(2, 2)))


def test_sorted_cells_are_as_good_as_shuffled_ones():
    truth, X = make_matrix(40, 30)
    rows, columns = np.nonzero(~np.isnan(X))
    values, everywhere = X[rows, columns], np.indices(X.shape).reshape(2, -1)
    errors = []
    for order in values.argsort(), np.random.default_rng(0).permutation(len(values)):
        model = ss.MatrixCompletionCV().fit_cells(rows[order], columns[order], values[order])
        errors.append(np.std(model.predict_cells(*everywhere) - truth.ravel()))
    assert errors[0] < 1.1 * errors[1]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Index])
def test_many_rows_are_each_recommended_their_best_gaps(form):
    _, X = make_matrix(20, 12)
    X[5] = 1
    model = ss.MatrixCompletion().fit(X)
    rows = [7, 5, 2, 7]
    for row, found in zip(rows, model.recommend(form(rows), 3), strict=True):
        gaps = np.flatnonzero(np.isnan(X[row]))
        assert_array_equal(found, gaps[np.argsort(-model.predict_cells(row, gaps))[:3]])
    assert [len(each) for each in model.recommend(range(4, 6), 1)] == [1, 0]
    assert model.recommend([]) == []


def test_a_tuple_is_one_row_to_recommend_to():
    model = ss.MatrixCompletion().fit_cells([("a", 1), ("b", 2)], ["x", "y"], [1, 2])
    assert model.recommend(("a", 1)).tolist() == ["y"]
    assert [each.tolist() for each in model.recommend([("a", 1), ("b", 2)])] == [["y"], ["x"]]


@pytest.mark.parametrize("name", ["eve", 99])
def test_one_id_folds_in_all_its_cells(name):
    _, X = make_matrix(20, 12)
    once, repeated = (
        ss.MatrixCompletion().fit(X).fold_in(rows, [0, 3], [2, -1]) for rows in (name, [name] * 2)
    )
    assert once.row_ids_[-1] == name
    assert_array_equal(once.row_factors_, repeated.row_factors_)


def test_two_columns_of_ids_are_not_taken_for_a_matrix():
    table = pd.DataFrame({"userId": [1, 1, 2], "movie_id": [7, 8, 7]})
    with pytest.raises(ValueError, match="fit_cells"):
        ss.MatrixCompletion().fit(table, [5, 3, 4])
    assert ss.MatrixCompletion().fit(table.set_axis(["user_age", "books"], axis=1)).rank_ <= 2
