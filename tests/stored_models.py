"""A small fit of every class that can be saved, and what each gives on fixed rows.

Run it to add to tests/stored/ the files that the current format lacks. It never rewrites one.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import KFold

import structsparse as ss
from structsparse._labels import LabelIndex
from structsparse.storage.files import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"
NAMES = ["âge", "dose", "身長", "a b", "TP53", "β"]
# From integer arithmetic, since a library's random numbers may change with its releases.
_NOISE = (np.arange(1, 217) ** 3 % 251).reshape(24, 9) / 64
X = _NOISE[:, :6]
FRAME = pd.DataFrame(X, columns=NAMES)
Y = X[:, :3] @ [[2, 0, 1], [-1, 1, 0], [0, 1, -1]] + _NOISE[:, 6:] / 4
y = Y[:, 0]
KINDS = np.array(["bas", "élevé", "中"])[y.argsort().argsort() // 8]
TASKS = np.array(["2024-01-01", "2024-02-01"], "datetime64[D]")[np.arange(24) % 2]
MASK = np.arange(X.size).reshape(X.shape) % 5 > 0
GAPS = np.where(MASK, X, np.nan)
PATHWAYS = {"größe": NAMES[:3], ("pair", 1): (*NAMES[2:5], "absent"), 7: {"β"}}
HALVES = [(np.arange(12), np.arange(12, 24)), (range(12, 24), list(range(12)))]


def _ratings():
    rows, columns = MASK.nonzero()
    return [f"usér {row}" for row in rows], np.array(NAMES)[columns], X[MASK]


FITS = {
    "SparseRegressor": lambda: ss.SparseRegressor(ss.LatentGroup(PATHWAYS), 0.1).fit(FRAME, y),
    "SparseClassifier": lambda: ss.SparseClassifier(
        ss.L1([0, 1, np.inf, 1, 1, 1]), np.float32(0.05), class_weight={"中": 2}
    ).fit(X, KINDS),
    "SparseRegressorCV": lambda: ss.SparseRegressorCV(
        [ss.ElasticNet(), ss.MultiTask()], 2, eps=0.1, cv=HALVES, scoring="r2"
    ).fit(X, Y),
    "SparseClassifierCV": lambda: ss.SparseClassifierCV(
        ss.Group([range(2), range(2, 6)]), [0.1, 0.03], cv=KFold(2, shuffle=True, random_state=1)
    ).fit(X, y > np.median(y)),
    "KSupportRegressor": lambda: ss.KSupportRegressor(2, 0.1, "huber").fit(X, y, task=TASKS),
    "KSupportClassifier": lambda: ss.KSupportClassifier(2).fit(FRAME, pd.Categorical(KINDS)),
    "KSupportRegressorCV": lambda: ss.KSupportRegressorCV((1, 3), [1, 0.1], "poisson", cv=2).fit(
        X, np.abs(y).round()
    ),
    "KSupportClassifierCV": lambda: ss.KSupportClassifierCV(2, [0.1], cv=2).fit(X, KINDS),
    "ReducedRankRegressor": lambda: ss.ReducedRankRegressor(2).fit(X, Y),
    "ReducedRankClassifier": lambda: ss.ReducedRankClassifier(1).fit(X, KINDS),
    "MultipleKernelRegressor": lambda: ss.MultipleKernelRegressor(["linear", "rbf"]).fit(
        X[:10], y[:10]
    ),
    "MultipleKernelClassifier": lambda: ss.MultipleKernelClassifier({"lisse": "rbf"}).fit(
        FRAME[:10], KINDS[:10]
    ),
    "MatrixCompletion": lambda: ss.MatrixCompletion(3.0).fit_cells(*_ratings()),
    "MatrixCompletionCV": lambda: ss.MatrixCompletionCV([2, 1], cv=2, standardize=True).fit(GAPS),
    "DictionaryLearning": lambda: ss.DictionaryLearning(
        4, alpha=0.5, batch_size=8, max_iter=2, random_state=np.random.default_rng(0)
    ).fit(X),
    "TopicTree": lambda: ss.TopicTree([2], max_iter=3).fit(FRAME),
    "SparsePCA": lambda: ss.SparsePCA(2, random_state=np.random.RandomState(0)).fit(FRAME),
    "StructuredPCA": lambda: ss.StructuredPCA(2, (2, 3)).fit(X),
    "ElasticNetPCA": lambda: ss.ElasticNetPCA(l1=np.array([0.1, 0.2])).fit(X),
    "CardinalityPCA": lambda: ss.CardinalityPCA(n_nonzero=[3, 2]).fit(sparse.csr_array(X)),
    "Path": lambda: ss.fit_path(FRAME, KINDS, loss="logistic", alphas=3, eps=0.1),
    "L1": lambda: ss.L1(np.arange(6.0), positive=True),
    "ElasticNet": lambda: ss.ElasticNet(0.3),
    "KSupport": lambda: ss.KSupport(np.int64(2), squared=False),
    "Group": lambda: ss.Group(["a", "é", "a", None, "é", "b"], "linf", {"é": 2}, ungrouped="free"),
    "OverlappingGroup": lambda: ss.OverlappingGroup(ss.groups.grid((2, 3))),
    "LatentGroup": lambda: ss.LatentGroup(ss.groups.windows(6, 3)),
    "Tree": lambda: ss.Tree.from_groups({"all": range(6), "left": [0, 1]}),
    "MultiTask": lambda: ss.MultiTask("linf"),
    "TraceNorm": lambda: ss.TraceNorm(),
    "SpectralKSupport": lambda: ss.SpectralKSupport(2),
}


def outputs(model):
    """Arrays by name, from every method that uses the fit. The model is left as it was."""
    if isinstance(model, ss.Path):
        return {"coefs": model.coefs.toarray(), "intercepts": model.intercepts}
    if isinstance(model, ss.penalties.Penalty):
        return {"value": np.asarray(model(X[:3])), "prox": model.prox(X[:3], 0.5)}
    rows = FRAME[model.feature_names_in_][:4] if hasattr(model, "feature_names_in_") else X[:4]
    if hasattr(model, "recommend"):
        return {
            "transform": model.transform(rows + np.where(MASK[:4], 0, np.nan)),
            "predict_cells": model.predict_cells(model.row_ids_[:6], model.column_ids_),
            "recommend": model.recommend(model.row_ids_[0]),
        }
    extra = {} if getattr(model, "tasks_", None) is None else {"task": TASKS[:4]}
    methods = "predict", "predict_proba", "decision_function", "transform"
    return {name: getattr(model, name)(rows, **extra) for name in methods if hasattr(model, name)}


def assert_same(found, expected):
    """Equal in type and to the last bit, all the way down."""
    assert type(found) is type(expected)
    if isinstance(expected, pd.DataFrame | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        assert found.equals(expected) and repr(found) == repr(expected)
    elif sparse.issparse(expected):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert (found.copy() != expected.copy()).nnz == 0  # comparing sorts them in place
    elif isinstance(expected, np.ndarray):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if expected.dtype == object:
            assert_same(list(found.flat), list(expected.flat))
        else:
            assert_array_equal(found, expected)
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, np.random.Generator):
        assert_same(found.bit_generator.state, expected.bit_generator.state)
    elif isinstance(expected, np.random.RandomState):
        assert_same(found.get_state(legacy=False), expected.get_state(legacy=False))
    elif isinstance(expected, LabelIndex):  # the rest of it is a cache
        assert_same(found.known, expected.known)
    elif type(expected).__module__.startswith(("structsparse", "sklearn")):
        assert_same(sorted(vars(found).items()), sorted(vars(expected).items()))
        assert not isinstance(expected, float) or found == expected
    elif isinstance(expected, set | frozenset):
        assert found == expected
    else:
        assert repr(found) == repr(expected)


def add_missing_files():
    folder = STORED / f"version{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, fit in FITS.items():
        if not (folder / f"{name}.npz").exists():
            model = fit()
            expected = {method: values.tolist() for method, values in outputs(model).items()}
            (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
            ss.save(model, folder / f"{name}.npz")


if __name__ == "__main__":
    add_missing_files()
