import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.datasets import load_wine
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    TimeSeriesSplit,
    cross_val_score,
)
from threadpoolctl import threadpool_limits

import structsparse as ss
from problems import DELTA, LOSSES, make_data, make_model
from reference.losses import mean_loss
from structsparse.penalties import L1, ElasticNet, KSupport

ALPHAS = [0.3, 0.05, 0.01]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, aslinearoperator])
def test_scores_are_the_held_out_losses_of_separate_fits(loss, form):
    X, y = make_data(90, 8, loss, density=0.7)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, 90)
    offset = rng.normal(0, 0.2, (90, 3) if loss == "multinomial" else 90)
    options = {"standardize": True, "tol": 1e-11}
    if loss in ("logistic", "multinomial"):
        search = ss.SparseClassifierCV(KSupport(3), ALPHAS, cv=KFold(3), **options)
    else:
        search = ss.SparseRegressorCV(
            KSupport(3), ALPHAS, loss, delta=DELTA, cv=KFold(3), **options
        )
    search.fit(form(X), y, weights, offset)
    for fold, (train, test) in enumerate(KFold(3).split(X)):
        for alpha, score in zip(ALPHAS, search.cv_results_[f"split{fold}_test_score"], strict=True):
            model = make_model(loss, KSupport(3), alpha, **options)
            model.fit(X[train], y[train], weights[train], offset[train])
            fitted = model.coef_, model.intercept_, weights[test], offset[test], DELTA
            assert -score == pytest.approx(mean_loss(loss, X[test], y[test], *fitted), abs=1e-5)
    final = make_model(loss, KSupport(3), search.alpha_, **options).fit(X, y, weights, offset)
    assert_allclose(search.coef_, final.coef_, atol=1e-4)


@pytest.mark.parametrize(
    "cv, scoring",
    [
        (GroupKFold(3), "r2"),
        (TimeSeriesSplit(3), "neg_mean_absolute_error"),
        (LeaveOneOut(), "neg_mean_squared_error"),
    ],
)
def test_splitters_and_scorers_agree_with_grid_search(cv, scoring):
    X, y = make_data(24, 6)
    X = pd.DataFrame(X, columns=list("abcdef"))
    groups = np.arange(24) // 4 if isinstance(cv, GroupKFold) else None
    ours = ss.KSupportRegressorCV([1, 3], ALPHAS, cv=cv, scoring=scoring, tol=1e-12)
    theirs = GridSearchCV(
        ss.KSupportRegressor(tol=1e-12),
        [{"k": [k], "alpha": ALPHAS} for k in (1, 3)],
        cv=cv,
        scoring=scoring,
    )
    ours.fit(X, y, groups=groups)
    theirs.fit(X, y, groups=groups)
    assert_allclose(
        ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=1e-5
    )
    assert {"k": ours.k_, "alpha": ours.alpha_} == theirs.best_params_
    assert ours.best_index_ == theirs.best_index_


def test_default_folds_keep_groups_whole():
    X, y = make_data(12, 40)
    groups = np.repeat(np.arange(12), 5)
    leaky = ss.SparseRegressorCV().fit(X[groups], y[groups])
    honest = ss.SparseRegressorCV().fit(X[groups], y[groups], groups=groups)
    assert -leaky.best_score_ < 0.01 * y.var() < -honest.best_score_


def test_one_standard_error_rule():
    X, y = make_data(80, 30)
    best = ss.SparseRegressorCV().fit(X, y)
    simple = ss.SparseRegressorCV(one_standard_error=True).fit(X, y)
    table = pd.DataFrame(best.cv_results_)
    floor = best.best_score_ - table.filter(like="split").iloc[best.best_index_].sem()
    assert simple.alpha_ == table.alpha[table.mean_test_score >= floor].max() > best.alpha_


@pytest.mark.parametrize("model", [ss.SparseRegressorCV(), ss.KSupportRegressorCV()], ids=repr)
def test_the_grid_grows_past_the_best_alpha(model):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 100))
    y = X[:, :3] @ [1000, 1, 1] + 0.05 * rng.standard_normal(60)
    model.fit(X, y)
    assert model.alphas_[-1] < model.alpha_ < model.alphas_[0]
    assert_allclose(model.coef_[:3], [1000, 1, 1], atol=0.3)


def test_sorted_rows_are_as_good_as_shuffled_ones():
    X, y = make_data(200, 20)
    order = np.argsort(y)
    shuffled, in_order = (
        ss.SparseRegressorCV().fit(X, y),
        ss.SparseRegressorCV().fit(X[order], y[order]),
    )
    assert in_order.best_score_ == pytest.approx(shuffled.best_score_, rel=0.15)


def test_only_an_elastic_net_without_a_ratio_is_varied():
    X, y = make_data(50, 10)
    table = ss.SparseRegressorCV([L1(), ElasticNet(0.5), ElasticNet()]).fit(X, y).cv_results_
    assert table["candidate"].max() == 5
    assert ss.SparseRegressorCV(ElasticNet(0.5)).fit(X, y).penalty_.l1_ratio == 0.5


def test_results_repeat_on_any_number_of_threads():
    X, y = make_data(100, 600)
    results = []
    for threads in 1, 2, 3, 2:
        with threadpool_limits(threads):
            results.append(ss.KSupportRegressorCV(3).fit(X, y))
    assert_array_equal(results[1].coef_, results[3].coef_)
    for model in results[1:]:
        assert (model.k_, model.best_index_) == (results[0].k_, results[0].best_index_)
        assert_allclose(model.coef_, results[0].coef_, atol=1e-3)


def test_an_error_in_a_scorer_reaches_the_caller():
    def scorer(model, X, y):
        raise KeyError("from the scorer")

    with pytest.raises(KeyError, match="from the scorer"):
        ss.SparseRegressorCV(scoring=scorer).fit(*make_data(100, 600))


@pytest.mark.parametrize(
    "model", [ss.SparseRegressorCV(), ss.KSupportRegressorCV([1, 8])], ids=repr
)
@pytest.mark.parametrize("seed", range(4))
def test_the_grid_crosses_a_plateau_between_columns_of_different_scales(model, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 8))
    y = X[:, 0] + 3 * X[:, 1] + 0.3 * rng.standard_normal(300)
    X[:, 0] *= 1e4
    assert model.fit(X, y).score(X, y) > 0.985


def test_accuracy_on_unscaled_wine():
    assert (
        ss.SparseClassifierCV(scoring="accuracy").fit(*load_wine(return_X_y=True)).best_score_
        > 0.93
    )


def test_class_weights_do_not_reach_the_scorer():
    X, y = make_data(100, 6, "logistic")
    options = {"class_weight": {1: 20}, "tol": 1e-10}
    search = ss.SparseClassifierCV(
        None,
        [0.01],
        cv=KFold(5),
        scoring=lambda model, X, y: model.score(X, y) - model.alpha_,
        **options,
    )
    expected = cross_val_score(ss.SparseClassifier(None, 0.01, **options), X, y, cv=KFold(5)).mean()
    assert search.fit(X, y).best_score_ == pytest.approx(expected - 0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc"])
def test_default_folds_give_a_scorer_every_class(scoring):
    X, _ = make_data(60, 4)
    model = ss.SparseClassifierCV(alphas=[0.1, 0.01], scoring=scoring).fit(X, np.arange(60) < 3)
    assert "split2_test_score" in model.cv_results_
    assert np.isfinite(model.best_score_)


def test_a_splitter_needs_only_split():
    X, y = make_data(40, 8)
    halves = [(np.arange(20), np.arange(20, 40)), (np.arange(20, 40), np.arange(20))]

    class Halves:
        def split(self, X, y=None, groups=None):
            return halves

    found, wanted = (ss.SparseRegressorCV(cv=cv).fit(X, y) for cv in (Halves(), halves))
    assert found.alpha_ == wanted.alpha_


def test_a_tiny_column_is_found_beyond_an_idle_stretch_of_duplicates():
    rng = np.random.default_rng(0)
    large, small = rng.standard_normal((2, 500, 1))
    y = (large + small)[:, 0] + 0.1 * rng.standard_normal(500)
    X = np.hstack([large, large, 1e-6 * small])
    assert ss.SparseRegressorCV().fit(X, y).score(X, y) > 0.99
