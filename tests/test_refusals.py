"""Every estimator and function refuses what is wrong or cannot fit, by name and without a crash."""

import copy
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import LeavePOut

import structsparse as ss
from catalog import OVERLAPS, SIZE
from estimators import (
    COMPLETERS,
    ESTIMATORS,
    Encoder,
    answer,
    apply,
    each,
    fit,
    make_counts,
)
from structsparse._limits import find_memory

X, y = make_counts()
HUGE = 10**12


def parameters(model):
    """But for those that this model has no reason to read."""
    unread = {"memory"} if getattr(model, "batch_size", 1) is None else set()
    return sorted(set(model.get_params(deep=False)) - unread)


@each(ESTIMATORS)
def test_a_meaningless_parameter_is_named(model):
    for parameter in parameters(model):
        for value in np.nan, -np.inf, -1, "misspelt":
            if (parameter, value) == ("n_jobs", -1):
                continue
            with pytest.raises((ValueError, TypeError), match=parameter):
                answer(clone(model).set_params(**{parameter: value}), X, y)


@each(ESTIMATORS)
def test_a_huge_parameter_is_refused_or_harmless(model):
    for parameter in set(parameters(model)) - {"max_iter"}:
        for value in HUGE, 10**400, [HUGE]:
            with suppress(ValueError, TypeError):
                changed = clone(model).set_params(**{parameter: value})
                assert np.isfinite(answer(changed, X, y)).all(), parameter


@each(ESTIMATORS)
def test_bad_rows_are_refused_and_the_last_fit_is_kept(model):
    fitted = fit(model, X, y)
    expected = apply(fitted, X)
    cases = [(np.where(X == 3, np.inf, X), "inf"), (X[:0], "0 sample"), (X + 1j, "omplex")]
    if model not in COMPLETERS:
        cases += [(np.where(X == 3, np.nan, X), "NaN"), (np.ma.masked_equal(X, 3), "masked")]
    for rows, cause in cases:
        with pytest.raises(ValueError, match=cause):
            apply(fitted, rows)
        with pytest.raises(ValueError, match=cause):
            apply(fitted.fit(rows, np.arange(len(X)) % 2), rows)
    if not isinstance(model, Encoder):
        with pytest.raises(ValueError, match="features"):
            apply(fitted, X[:, 1:])
    assert_array_equal(apply(fitted, X), expected)


def broken_matrices():
    for form, arrays in {
        "csr": ["indices", "indptr"],
        "csc": ["indices", "indptr"],
        "bsr": ["indices", "indptr"],
        "coo": ["row", "col"],
    }.items():
        for array in arrays:
            for value in 10**9, -(10**9):
                matrix = sparse.csr_array(X).asformat(form)
                getattr(matrix, array)[3] = value
                yield matrix
        for array in [*arrays, "data"]:
            matrix = sparse.csr_array(X).asformat(form)
            setattr(matrix, array, getattr(matrix, array)[:2].copy())
            yield matrix
    for row in [10**9] * np.count_nonzero(X[3]), [0] * 500:
        matrix = sparse.lil_array(X)
        matrix.rows[3] = row
        yield matrix
    matrix = sparse.dia_array(X)
    matrix.offsets = matrix.offsets[:1].copy()
    yield matrix


@each(ESTIMATORS)
def test_a_broken_or_boundless_matrix_never_reaches_scipy(model):
    fitted = fit(model, X, y)
    cases = [(matrix, "broken sparse matrix") for matrix in broken_matrices()]
    cases += [
        (sparse.csr_array((len(X), 2**34)), "limit of 2,147,483,647"),
        (sparse.csc_array((2**34, X.shape[1])), "limit of 2,147,483,647"),
        (np.broadcast_to(1.0, (len(X), 2**34)), "limit of 2,147,483,647"),
    ]
    for matrix, cause in cases:
        with pytest.raises(ValueError, match=cause):
            apply(fitted, matrix)
        with pytest.raises(ValueError, match=cause):
            answer(model, matrix, y)


@each(ESTIMATORS)
def test_changed_attributes_are_never_read_out_of_bounds(model):
    """The core gets fitted arrays back in `transform`, `partial_fit` and a warm start."""
    fitted = fit(model, X, y)
    for attribute, old in vars(fitted).items():
        if not (attribute.endswith("_") and isinstance(old, np.ndarray)):
            continue
        for new in old[:0], old[:1], old[..., :1], old.T, old[None], np.concatenate([old] * 9):
            changed = copy.copy(fitted)
            setattr(changed, attribute, new)
            with suppress(ValueError, IndexError):
                assert np.isfinite(apply(changed, X)).all(), attribute


TALL = np.ones((10**6, 1))
WIDE = sparse.eye_array(10**4, 10**8, format="csr")


@pytest.mark.parametrize(
    "call",
    [
        lambda: ss.groups.balanced_tree([10**6, 10**6]),
        lambda: ss.groups.grid((10**5, 10**5)),
        lambda: ss.groups.grid((10**400, 2)),
        lambda: ss.groups.windows(4 * 10**8, 1),
        lambda: ss.groups.windows(10**6, 5 * 10**5),
        lambda: ss.groups.from_linkage([[i + 1, i and 40_000 + i, i, 2] for i in range(40_000)]),
        lambda: ss.Group([range(HUGE)]).prox(y),
        lambda: ss.Group([[0]], ungrouped="free")(np.broadcast_to(1.0, HUGE)),
        lambda: ss.TraceNorm()(np.broadcast_to(1.0, (10**6, 10**6))),
        lambda: ss.MatrixCompletionCV(cv=10**6).fit(np.ones((1000, 1000))),
        lambda: ss.datasets.make_correlated_blocks(HUGE),
        lambda: ss.datasets.make_rectangles(HUGE),
        lambda: ss.image.denoise(np.broadcast_to(1.0, (10**7, 10**7))),
        lambda: ss.image.extract_patches(np.zeros((4000, 4000), bool), 2000),
        lambda: ss.image.assemble_patches(X, (HUGE, HUGE)),
        lambda: ss.fit_path(X, y, alphas=HUGE),
        lambda: ss.MatrixCompletionCV(HUGE).fit(X),
        lambda: ss.KSupportRegressorCV(HUGE).fit(X, y),
        lambda: ss.SparseClassifier().fit(TALL, np.arange(len(TALL))),
        lambda: ss.SparseRegressor().fit(WIDE, np.ones(10**4), task=np.arange(10**4)),
        lambda: ss.sparse_encode(TALL, TALL),
        lambda: ss.sparse_encode(TALL, TALL, ss.MultiTask(), sparse_output=True),
        lambda: ss.sparse_encode(WIDE, WIDE),
        lambda: ss.DictionaryLearning(10**4).fit(WIDE),
        lambda: ss.TopicTree((1000, 1000)).fit(X),
        lambda: ss.SparseRegressorCV(cv=10**6).fit(TALL, TALL[:, 0]),
        lambda: ss.SparseRegressorCV(cv=LeavePOut(20)).fit(X, y),
        lambda: ss.ReducedRankRegressor().fit(TALL, TALL[:, 0], task=np.arange(10**6)),
        lambda: ss.SparsePCA(HUGE).fit(X),
        lambda: ss.CardinalityPCA(method="sdp").fit(sparse.eye_array(5, 4000)),
        lambda: ss.ElasticNetPCA(precomputed=True).fit(sparse.eye_array(10**6)),
        lambda: ss.MultipleKernelRegressor().fit(np.ones((10**5, 1)), np.ones(10**5)),
        lambda: ss.MultipleKernelRegressor().fit(WIDE, np.ones(10**4)),
        lambda: ss.Group(np.arange(SIZE), weights={0: 1e-320})(np.ones(SIZE)),
        lambda: ss.OverlappingGroup(OVERLAPS, member_weights={4: [1e-320]}).prox(np.ones(SIZE)),
    ],
)
def test_what_cannot_fit_states_the_limit(call):
    with pytest.raises(ValueError, match=r"limits? of \d"):
        call()


@pytest.mark.parametrize(
    "file, unlimited", [("memory.max", "max"), ("memory/memory.limit_in_bytes", 2**63 - 4096)]
)
def test_a_container_limits_the_memory(file, unlimited, tmp_path):
    physical = find_memory(tmp_path)
    (tmp_path / "memory").mkdir()
    for limit, expected in (10**8, 10**8), (unlimited, physical):
        (tmp_path / file).write_text(f"{limit}\n")
        assert find_memory(tmp_path) == expected
