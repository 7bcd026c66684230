import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import structsparse as ss

TABLE = pd.DataFrame(np.random.default_rng(0).standard_normal((80, 4)), columns=list("abcd"))
Y = TABLE.b - 3 * TABLE.d


@pytest.mark.parametrize(
    "n_classes, loss", [(2, "logistic"), (2, "multinomial"), (3, "logistic"), (3, "squared")]
)
def test_each_class_lists_the_words_that_speak_for_it(n_classes, loss):
    words = ["bat", "orbit", "pixel"][:n_classes]
    texts, labels = [f"the {word}" for word in words] * 5, [word.upper() for word in words] * 5
    model = make_pipeline(TfidfVectorizer(), ss.SparseClassifier(ss.ElasticNet(), loss=loss))
    top = ss.top_features(model.fit(texts, labels), 1)
    assert (top["output"].tolist(), top["feature"].tolist()) == (labels[:n_classes], words)
    assert (top["weight"] > 0).all()


def test_a_regressor_lists_both_signs_by_size_and_no_zeros():
    model = ss.SparseRegressor().fit(TABLE, Y)
    top = ss.top_features(model)
    assert top["feature"].tolist() == ["d", "b"]
    assert_array_equal(top["weight"], model.coef_[[3, 1]])
    assert ss.top_features(model, 1, names=list("wxyz"))["feature"].tolist() == ["z"]
    assert ss.top_features(model.fit(TABLE.to_numpy(), Y))["feature"].tolist() == [3, 1]
    assert pd.DataFrame(ss.top_features(model.set_params(alpha=99).fit(TABLE, Y))).empty


def test_names_pass_through_nested_pipelines():
    model = make_pipeline(StandardScaler(), make_pipeline(ss.SparseRegressor())).fit(TABLE, Y)
    assert ss.top_features(model)["feature"].tolist() == ["d", "b"]


def test_tasks_are_the_outputs_of_a_classifier_with_tasks():
    model = ss.SparseClassifier().fit(TABLE, Y > 0, task=["north", "south"] * 40)
    top = ss.top_features(model, 1)
    assert (top["output"].tolist(), top["feature"].tolist()) == (["north", "south"], ["d", "d"])


def test_components_list_every_loading():
    model = ss.SparsePCA(2, n_nonzero=2).fit(TABLE)
    top, rebuilt = ss.top_features(model, None), np.zeros((2, 4))
    rebuilt[top["output"], TABLE.columns.get_indexer(top["feature"])] = top["weight"]
    assert_array_equal(rebuilt, model.components_)


def test_bad_input_is_named():
    with pytest.raises(NotFittedError):
        ss.top_features(ss.SparseRegressor())
    with pytest.raises(TypeError, match="MatrixCompletion lacks"):
        ss.top_features(ss.MatrixCompletion().fit(TABLE))
    nameless = make_pipeline(FunctionTransformer(np.asarray), ss.SparseRegressor()).fit(TABLE, Y)
    with pytest.raises(ValueError, match="Give names"):
        ss.top_features(nameless)
    with pytest.raises(ValueError, match="names has 1 entries"):
        ss.top_features(nameless, names=["a"])
