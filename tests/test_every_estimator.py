"""Awkward forms, units and shapes of data, for every estimator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor

import structsparse as ss
from estimators import (
    COMPLETERS,
    COMPONENTS,
    ESTIMATORS,
    KERNELS,
    LINEAR,
    Encoder,
    answer,
    apply,
    assert_alike,
    each,
    fit,
    make_counts,
)
from forms import FORMS

X, y = make_counts()


def test_every_estimator_is_listed():
    public = {kind for kind in map(vars(ss).get, ss.__all__) if hasattr(kind, "fit")}
    assert public == set(map(type, ESTIMATORS)) - {Encoder}


@each(ESTIMATORS)
def test_every_form_gives_one_answer_and_is_never_written(model):
    expected = answer(model, X, y)
    assert expected.any()
    for form, convert in FORMS.items():
        given = convert(X)
        if form == "operator" and model not in LINEAR:
            continue
        if sparse.issparse(given) and model in COMPLETERS:  # its zeros would be gaps
            continue
        before = pickle.dumps(given)
        assert_alike(answer(model, given, y), expected, form)
        assert form == "operator" or contents(given) == contents(pickle.loads(before)), form


def contents(matrix):
    if sparse.issparse(matrix):
        return [
            np.array(getattr(matrix, part, 0)).tolist() for part in ("data", "indices", "coords")
        ]
    return np.asarray(matrix).tolist()


@each(ESTIMATORS)
def test_memory_maps_and_booleans(model, tmp_path):
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", y)
    mapped = [np.load(tmp_path / file, "r") for file in ("X.npy", "y.npy")]
    assert_alike(answer(model, *mapped), answer(model, X, y))
    assert_alike(answer(model, X > 2, y), answer(model, (X > 2) * 1.0, y))


@each(ESTIMATORS)
def test_a_fit_does_not_follow_later_changes_to_its_data(model):
    own_X, own_y = X.copy(), y.copy()
    fitted = fit(model, own_X, own_y)
    expected = apply(fitted, X)
    own_X[:], own_y[:] = 0, 0
    assert_array_equal(apply(fitted, X), expected)


def answer_in(unit, model):
    """For X in another unit, converted back."""
    is_unitless = model in LINEAR + KERNELS or isinstance(model, ss.TopicTree)
    is_unitless |= getattr(model, "penalty", None) == "one-hot"
    return answer(model, X * unit, y) / (1 if is_unitless else unit)


@each(ESTIMATORS)
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_whose_squares_overflow_are_right_or_refused(model, unit):
    try:
        found = answer_in(unit, model)
    except ValueError as error:
        assert "rescale" in str(error)
    else:
        assert_alike(found, answer(model, X, y))


@each(ESTIMATORS)
@pytest.mark.parametrize("unit", [1e-6, 1e6, 1e-50, 1e50])
def test_units_do_not_matter(model, unit):
    expected = answer(model, X, y)
    assert_alike(answer_in(unit, model), expected)
    if is_regressor(model):
        assert_alike(answer(model, X, y * unit) / unit, expected)


@each(LINEAR + KERNELS + COMPLETERS + COMPONENTS)
def test_a_mean_of_1e8_does_not_matter(model):
    expected = answer(model, X, y)
    for form in np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array:
        if model not in COMPLETERS or not sparse.issparse(form(X)):
            assert_alike(answer(model, form(X + 1e8), y) - 1e8 * (model in COMPLETERS), expected)
    if is_regressor(model):
        assert_alike(answer(model, X, y + 1e8) - 1e8, expected)


DEGENERATE = {
    "useless columns": np.c_[X, 0 * y, 0 * y + 0.1, X[:, :2]],
    "one feature": X[:, :1],
    "all zeros": 0 * X,
    "constant": 0 * X + 0.1,
    "equal rows": np.tile(X[0], (len(X), 1)),
    "one non-zero": np.eye(1, X.size).reshape(X.shape),
    "wide": np.tile(X, 9),
}


@each(ESTIMATORS)
@pytest.mark.parametrize("data", DEGENERATE)
def test_degenerate_columns_give_finite_answers(model, data):
    assert np.isfinite(answer(model, DEGENERATE[data], y)).all()


@each([model for model in LINEAR + KERNELS if is_regressor(model)])
def test_a_constant_y_is_predicted(model):
    assert_allclose(answer(model, X, 0 * y + 0.3), 0.3)


@each(ESTIMATORS)
def test_one_sample(model):
    if is_classifier(model) or (model in LINEAR and hasattr(model, "cv")):
        with pytest.raises(ValueError, match="one class|n_samples=1"):
            fit(model, X[:1], y[:1])
    elif is_regressor(model):
        assert_allclose(answer(model, X[:1], y[:1]), y[0])
    else:
        assert np.isfinite(answer(model, X[:1], y[:1])).all()


@each(ESTIMATORS)
def test_a_row_alone_is_as_in_a_batch(model):
    if isinstance(model, Encoder) and model.n_nonzero is None:
        model = clone(model).set_params(alpha=0.5)  # the default comes from all the rows
    fitted = fit(model, X, y)
    rows = np.where(X == 3, np.nan, X) if hasattr(model, "fit_cells") else X
    alone = np.concatenate([apply(fitted, rows[[i]]) for i in range(5)])
    assert_alike(alone, apply(fitted, rows)[:5])


@each([model for model in ESTIMATORS if is_classifier(model)])
def test_any_labels_of_separable_classes(model):
    is_high = X[:, 0] > np.median(X[:, 0])
    expected = clone(model).fit(X, is_high).decision_function(X)
    assert np.isfinite(expected).all() and np.mean((expected > 0) == is_high) > 0.9
    for labels in [0, 1], [-1, 1], ["no", "yes"]:
        fitted = clone(model).fit(X, np.take(labels, is_high))
        assert_array_equal(fitted.decision_function(X), expected)
        assert_array_equal(fitted.predict(X), np.take(labels, expected > 0))


@each([model for model in LINEAR if not hasattr(model, "cv")])
def test_integer_weights_are_repeated_rows(model):
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    target = np.arange(len(X)) % 3 if is_classifier(model) else np.c_[y, y[::-1], X[:, 0] ** 2]
    model = clone(model).set_params(tol=1e-10)
    expected = clone(model).fit(X.repeat(counts, 0), target.repeat(counts, 0)).coef_
    for form in np.array, sparse.csr_array:
        assert_alike(model.fit(form(X), target, counts).coef_, expected)


SEARCHES = [
    ss.SparseClassifierCV(),
    ss.KSupportClassifierCV([1, 3]),
    ss.MultipleKernelClassifier(["linear"], "cv"),
]


@pytest.mark.parametrize("model", SEARCHES, ids=repr)
def test_default_folds_cope_with_sorted_and_rare_classes(model):
    order = y.argsort()
    labels = y > np.median(y)
    expected = clone(model).fit(X, labels).score(X, labels)
    assert clone(model).fit(X[order], labels[order]).score(X, labels) >= expected - 0.05 > 0.7
    assert np.isfinite(clone(model).fit(X[:30], np.arange(30) < 2).predict_proba(X)).all()
    with pytest.raises(ValueError, match="lack the class True"):
        clone(model).fit(X[:30], np.arange(30) < 1)
