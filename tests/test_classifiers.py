import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

import structsparse as ss
from problems import make_data
from structsparse.penalties import L1, ElasticNet, KSupport


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [3.0, 7.0]])
@pytest.mark.parametrize("container", [np.array, list, pd.Series, pd.Categorical])
def test_any_labels_give_the_same_model(labels, container):
    X, y = make_data(50, 6, "logistic")
    expected = ss.SparseClassifier().fit(X, y)
    named = np.array(labels)[y.astype(int)]
    model = ss.SparseClassifier().fit(X, container(named.tolist()))
    assert_array_equal(model.coef_, expected.coef_)
    assert_array_equal(model.predict(X), np.array(labels)[expected.predict(X).astype(int)])


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
def test_ridge_probabilities_match_scikit_learn(loss, class_weight):
    X, y = make_data(80, 6, loss)
    total = 80 + 2 * np.sum(y == 0) * isinstance(class_weight, dict)
    theirs = LogisticRegression(C=1 / (0.05 * total), class_weight=class_weight, tol=1e-10).fit(
        X, y
    )
    ours = ss.SparseClassifier(ElasticNet(0), 0.05, class_weight=class_weight, tol=1e-12).fit(X, y)
    for method in "predict_proba", "predict_log_proba", "decision_function":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)
    assert (ours.coef_.shape, ours.intercept_.shape) == (
        theirs.coef_.shape,
        theirs.intercept_.shape,
    )


@pytest.mark.parametrize("kind", ["logistic", "multinomial"])
def test_squared_loss_regresses_on_signs(kind):
    X, y = make_data(60, 8, kind)
    model = ss.KSupportClassifier(3, 0.1, "squared", tol=1e-12).fit(X, y)
    assert not hasattr(model, "predict_proba")
    for label, coef in zip(model.classes_[::-1], model.coef_[::-1], strict=False):
        signs = np.where(y == label, 1, -1)
        assert_allclose(
            coef, ss.KSupportRegressor(3, 0.1, tol=1e-12).fit(X, signs).coef_, atol=1e-5
        )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "penalty, alpha", [(L1(), 1e-9), (KSupport(2), 1e-9), (L1(), 0.0), (L1([0, 1, 1]), 0.1)]
)
def test_separable_classes_get_a_finite_fit(n_classes, penalty, alpha):
    X = np.random.default_rng(0).standard_normal((60, 3))
    y = np.digitize(X[:, 0], [-0.3, 0.5][: n_classes - 1])
    model = ss.SparseClassifier(penalty, alpha).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert model.score(X, y) == 1
    assert model.dual_gap_ < 1.1e-6


def test_two_positives_among_thirty_rows():
    X, _ = make_data(30, 5)
    y = np.arange(30) < 2
    assert np.isfinite(ss.KSupportClassifierCV().fit(X, y).best_score_)
    with pytest.raises(ValueError, match="lack the class True"):
        ss.SparseClassifierCV(cv=KFold(5)).fit(X, y)
    with pytest.raises(ValueError, match="lack the class True"):
        ss.SparseClassifierCV().fit(X, np.arange(30) < 1)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_a_class_missing_from_a_fold_leaves_the_others_scored(scoring):
    X, y = make_data(90, 5, "multinomial")
    split = [(np.arange(1, 60), np.r_[0, 60:90])]
    options = {"alphas": [0.1, 0.02], "cv": split, "scoring": scoring, "tol": 1e-9}
    model = ss.SparseClassifierCV(ElasticNet(0.5), **options).fit(X, np.r_[3, y[1:]])
    without = ss.SparseClassifierCV(ElasticNet(0.5), **options).fit(X, y, np.arange(90) > 0)
    assert model.coef_.shape == (4, 5)
    assert model.best_score_ == pytest.approx(without.best_score_, abs=1e-4)


def test_rows_sorted_by_class():
    X, y = make_data(150, 10, "multinomial")
    order = np.argsort(y)
    shuffled = ss.SparseClassifierCV().fit(X, y).best_score_
    assert ss.SparseClassifierCV().fit(X[order], y[order]).best_score_ == pytest.approx(
        shuffled, rel=0.1
    )
