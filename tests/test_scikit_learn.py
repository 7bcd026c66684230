import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import structsparse as ss
from problems import make_data
from structsparse.penalties import L1, KSupport

CLASSES = [each for each in map(vars(ss).get, ss.__all__) if hasattr(each, "fit")]
ESTIMATORS = [each() for each in CLASSES]
VARIANTS = [
    ss.SparseRegressor(KSupport(2), loss="huber"),
    ss.SparseRegressor(loss="poisson"),
    ss.SparseClassifier(loss="squared"),
]


@pytest.mark.parametrize("estimator", ESTIMATORS + VARIANTS, ids=repr)
def test_every_check_passes_and_none_is_skipped(estimator):
    results = check_estimator(estimator, on_fail=None)
    if getattr(estimator, "loss", None) == "poisson":  # this check ignores the tag for positive y
        results = [r for r in results if r["check_name"] != "check_regressor_multioutput"]
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"] == []
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_grid_search_over_a_penalty_in_a_pipeline():
    X, y = make_data(60, 10, "logistic")
    pipeline = make_pipeline(StandardScaler(), ss.SparseClassifier(KSupport(1), 0.05))
    search = GridSearchCV(pipeline, {"sparseclassifier__penalty__k": [2, 6]}).fit(X, y)
    k = search.best_params_["sparseclassifier__penalty__k"]
    direct = ss.KSupportClassifier(k, 0.05, standardize=True).fit(X, y)
    assert_allclose(search.predict_proba(X), direct.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("model", [ss.SparseRegressor(), ss.KSupportRegressor(2, 1.0)], ids=repr)
def test_select_from_model_keeps_the_support(model):
    X, y = make_data(60, 10)
    selector = SelectFromModel(model, threshold=1e-12).fit(X, y)
    assert 0 < selector.get_support().sum() < 10
    assert_array_equal(selector.get_support(), model.fit(X, y).coef_ != 0)


@pytest.mark.parametrize("model", [ss.SparseRegressor(), ss.DictionaryLearning(2, max_iter=2)])
def test_a_table_of_mixed_types_is_its_float_values(model):
    X, y = make_data(40, 3)
    table = pd.DataFrame({"b": X[:, 0] > 0, "i": X[:, 1].astype("i1"), "f": X[:, 2].astype("f4")})
    method = "predict" if hasattr(model, "predict") else "transform"
    known = getattr(clone(model).fit(table.to_numpy(float), y), method)(table.to_numpy(float))
    fitted = clone(model).fit(table, y)
    np.testing.assert_allclose(getattr(fitted, method)(table), known, atol=1e-5)
    assert fitted.feature_names_in_.tolist() == ["b", "i", "f"]
    with pytest.raises(ValueError, match="same order"):
        getattr(fitted, method)(table[["i", "b", "f"]])


def test_penalty_weights_follow_column_names():
    X, y = make_data(40, 3)
    frame = pd.DataFrame(X, columns=["age", "dose", "site"])
    expected = ss.SparseRegressor(L1([np.inf, 1, 0]), 0.1).fit(X, y).coef_
    for weights in {"site": 0, "age": np.inf}, pd.Series({"site": 0, "dose": 1, "age": np.inf}):
        assert_array_equal(
            ss.SparseRegressor(L1(weights), 0.1).fit(frame, y).coef_.round(9), expected.round(9)
        )
    with pytest.raises(ValueError, match="sight"):
        ss.SparseRegressor(L1({"sight": 0})).fit(frame, y)


def test_metadata_is_routed():
    X, y = make_data(60, 5, "poisson")
    rng = np.random.default_rng(0)
    metadata = {
        "sample_weight": rng.random(60),
        "offset": rng.random(60),
        "groups": np.arange(60) // 3,
    }
    model = ss.SparseRegressorCV(loss="poisson", cv=GroupKFold(3))
    train, test = np.arange(40), np.arange(40, 60)
    model.fit(X[train], y[train], **{key: value[train] for key, value in metadata.items()})
    expected = model.score(
        X[test], y[test], metadata["sample_weight"][test], metadata["offset"][test]
    )
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True, offset=True, groups=True)
        model.set_score_request(sample_weight=True, offset=True)
        result = cross_validate(model, X, y, cv=[(train, test)], params=metadata)
    assert result["test_score"][0] == pytest.approx(expected)


def test_the_default_penalty_takes_parameters():
    assert ss.SparseRegressor().set_params(penalty__positive=True).penalty.positive
