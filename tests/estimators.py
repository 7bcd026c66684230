"""Every estimator, set up for small data. One joins the shared tests by being listed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone, is_classifier

import structsparse as ss
from problems import make_data


class Encoder(BaseEstimator):
    """`sparse_encode` on a fixed dictionary, in the form of an estimator."""

    def __init__(self, penalty=None, alpha=None, n_nonzero=None, tol=1e-6):
        self.penalty, self.alpha, self.n_nonzero, self.tol = penalty, alpha, n_nonzero, tol

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        atoms = np.random.default_rng(0).standard_normal((5, min(np.shape(X)[-1], 100)))
        return ss.sparse_encode(X, atoms, **self.get_params(deep=False))


LINEAR = [
    ss.SparseRegressor(),
    ss.SparseClassifier(),
    ss.KSupportRegressor(3),
    ss.KSupportClassifier(3),
    ss.SparseRegressorCV(alphas=5, cv=2),
    ss.SparseClassifierCV(alphas=5, cv=2),
    ss.KSupportRegressorCV([1, 3], alphas=5, cv=2),
    ss.KSupportClassifierCV([1, 3], alphas=5, cv=2),
    ss.ReducedRankRegressor(),
    ss.ReducedRankRegressor(loss="huber"),
    ss.ReducedRankClassifier(1),
]
KERNELS = [ss.MultipleKernelRegressor(), ss.MultipleKernelClassifier()]
COMPLETERS = [ss.MatrixCompletion(), ss.MatrixCompletionCV(8, cv=2)]
COMPONENTS = [ss.SparsePCA(2), ss.StructuredPCA(2), ss.ElasticNetPCA(2), ss.CardinalityPCA(2)]
CODERS = [
    Encoder(),
    Encoder(ss.KSupport(2)),
    Encoder(n_nonzero=2),
    ss.DictionaryLearning(3, max_iter=5),
    ss.DictionaryLearning(3, batch_size=None, max_iter=5),
    ss.DictionaryLearning(3, "one-hot", max_iter=5),
    ss.TopicTree((2,), max_iter=5),
]
ESTIMATORS = LINEAR + KERNELS + COMPLETERS + COMPONENTS + CODERS


def name(model):
    return f"{type(model).__name__}{ESTIMATORS.index(model)}"


def each(models):
    return pytest.mark.parametrize("model", models, ids=name)


def assert_alike(found, expected, message=""):
    """Fits within tol = 10⁻⁶ of one objective differ by about its root."""
    assert_allclose(found, expected, 0, 2e-3 * np.abs(expected).max(), err_msg=message)


def make_counts(n=40, d=7):
    """Small whole numbers, which every estimator takes and every dtype holds, and a y."""
    X, y = make_data(n, d)
    return (2 * X + 2).round().clip(0), y


def fit(model, X, y):
    """A fitted copy. Classes, or several targets, are made from y."""
    if is_classifier(model):
        y = np.argsort(np.argsort(y)) * 3 // len(y)
    elif isinstance(model, ss.ReducedRankRegressor):
        y = np.c_[y, np.roll(y, 1), np.roll(y, 2)]
    return clone(model).fit(X, y)


def apply(model, X):
    """What a fitted model makes of the rows, as numbers."""
    if is_classifier(model):  # the classes' scores are known up to a shift
        scores = model.decision_function(X)
        return scores - scores[:, :1]
    return model.predict(X) if hasattr(model, "predict") else model.transform(X)


def answer(model, X, y):
    """What the fit makes of its own rows. For a completer, that is its model of each cell."""
    fitted = fit(model, X, y)
    if hasattr(fitted, "predict_cells"):
        rows, columns = np.meshgrid(fitted.row_ids_, fitted.column_ids_, indexing="ij")
        return fitted.predict_cells(rows.ravel(), columns.ravel()).reshape(rows.shape)
    return apply(fitted, X)
