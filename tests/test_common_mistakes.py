"""Slips with tables, which must not end in a wrong fit or an obscure error."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import structsparse as ss

TABLE = pd.DataFrame(
    np.random.default_rng(0).standard_normal((30, 4)),
    index=[f"sample {i}" for i in range(30)],
    columns=["TP53", "BAX", "MYC", "C3"],
)
Y = (TABLE.BAX > 0).astype(int)
SETS = {"apoptosis": ["TP53", "BAX"], "other": ["MYC", "C3"]}


@pytest.mark.parametrize(
    "call",
    [
        ss.fit_path,
        ss.SparseRegressor().fit,
        ss.SparseClassifierCV().fit,
        ss.ReducedRankRegressor(1).fit,
        ss.MultipleKernelRegressor().fit,
        lambda X, y: ss.SparseRegressor().fit(TABLE, Y).score(X, y),
        lambda X, y: ss.SparseClassifier().fit(TABLE, Y).score(X, y),
        lambda X, y: ss.MultipleKernelRegressor().fit(TABLE, Y).score(X, y),
        lambda X, y: ss.MultipleKernelClassifier().fit(TABLE, Y).score(X, y),
    ],
)
def test_labels_in_another_order_are_refused(call):
    with pytest.raises(ValueError, match="different orders"):
        call(TABLE, Y.sort_values())


@pytest.mark.parametrize(
    "call, names",
    [
        (partial(ss.fit_path, y=Y), ["sample_weight", "offset", "task"]),
        (partial(ss.SparseRegressorCV().fit, y=Y), ["sample_weight", "offset", "task", "groups"]),
        (partial(ss.SparseRegressor().fit(TABLE, Y).score, y=Y), ["sample_weight", "offset"]),
        (ss.SparseRegressor().fit(TABLE, Y, task=Y).predict, ["task"]),
        (partial(ss.sparse_encode, dictionary=np.eye(4), n_nonzero=1), ["sets", "mask"]),
    ],
)
def test_anything_else_for_each_row_in_another_order_is_refused(call, names):
    for name in names:
        given = TABLE[::-1] > 0 if name == "mask" else Y.sort_values()
        with pytest.raises(ValueError, match=f"X and {name} .* different orders"):
            call(TABLE, **{name: given})


def test_rows_without_labels_are_paired_by_position():
    expected = ss.SparseRegressor().fit(TABLE, Y).coef_
    shuffled = Y.set_axis(np.random.default_rng(0).permutation(30))
    for X, y in (TABLE.reset_index(drop=True), shuffled), (TABLE, Y.reset_index(drop=True)):
        assert_array_equal(ss.SparseRegressor().fit(X, y).coef_, expected)


def test_genes_in_another_case_are_not_dropped():
    model = ss.SparseClassifier(ss.LatentGroup(SETS, ungrouped="drop"))
    with pytest.raises(ValueError, match=r"3 more.*only in case"):
        model.fit(TABLE.rename(columns=str.capitalize), Y)
    assert model.fit(TABLE.rename(columns={"MYC": "Myc"}), Y).n_unmeasured_ == 1


@pytest.mark.parametrize(
    "model, X, advice",
    [
        (ss.SparseClassifier(), TABLE.T, "transpose"),
        (ss.SparseClassifier(), ["some words"] * 30, "TfidfVectorizer"),
        (ss.SparseClassifier(), pd.Series(["some words"] * 30), "TfidfVectorizer"),
        (ss.SparseClassifier(SETS), TABLE, "LatentGroup"),
        (ss.SparseClassifier(ss.LatentGroup("sets.gmt")), TABLE, "read_gmt"),
        (make_pipeline(StandardScaler(), ss.SparseClassifier(ss.Group(SETS))), TABLE, "set_output"),
    ],
)
def test_the_error_says_what_to_do(model, X, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        model.fit(X, Y)
