import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import orthogonal_mp

import structsparse as ss
from catalog import PENALTIES, SIZE, name
from reference import conic


def make_signals(n, m, k, seed=0):
    rng = np.random.default_rng(seed)
    atoms = (rng.standard_normal((k, m)) + 0.5) * rng.uniform(0.5, 2, (k, 1))
    codes = rng.standard_normal((n, k)) * (rng.random((n, k)) < 3 / k)
    return codes @ atoms + 0.1 * rng.standard_normal((n, m)), atoms


def lasso_gaps(X, atoms, codes, alpha, mask=1.0):
    """As shares of the null objective."""
    residual = mask * (X - codes @ atoms)
    dual = (
        residual * alpha / np.maximum(np.abs(residual @ atoms.T).max(axis=1, keepdims=True), alpha)
    )
    gaps = np.sum(residual**2 + dual**2 - 2 * dual * X, axis=1) / 2 + alpha * np.abs(codes).sum(
        axis=1
    )
    return gaps / np.maximum(np.sum(mask * X**2, axis=1) / 2, 1e-300)


def test_ties_and_repeated_atoms(instruction_set):
    assert_allclose(ss.sparse_encode([[1, 1, 1]], np.eye(3), alpha=0.1), [[0.9] * 3])
    [code] = ss.sparse_encode([[2, 1]], [[1, 0], [1, 0], [0, 1]], alpha=0.1)
    assert_allclose([code[0] + code[1], code[2]], [1.9, 0.9])


@pytest.mark.parametrize(
    "n, m, k", [(300, 20, 70), (2, 9, 150), (100, 40, 5), (50, 1, 3), (70, 33, 33)]
)
@pytest.mark.parametrize("alpha", [1e-4, 0.5])
@pytest.mark.parametrize("kind", ["plain", "masked", "tied", "nearly repeated"])
def test_lasso_codes_are_certified_in_numpy(instruction_set, n, m, k, alpha, kind):
    X, atoms = make_signals(n, m, k)
    rng = np.random.default_rng(1)
    mask = rng.random(X.shape) < 0.6 if kind == "masked" else None
    if kind == "tied":
        X, atoms = X.round(), atoms.round().clip(-1, 1)
    if kind == "nearly repeated":
        atoms = atoms[rng.integers(0, k, k)] + 10.0 ** rng.integers(
            -12, -2, (k, 1)
        ) * rng.standard_normal((k, m))
    codes = ss.sparse_encode(
        X if mask is None else np.where(mask, X, np.nan), atoms, alpha=alpha, mask=mask
    )
    rounding = 1e-14 * (np.abs(codes) @ np.sum(atoms**2, axis=1)) / alpha
    assert (
        lasso_gaps(X, atoms, codes, alpha, 1.0 if mask is None else mask) <= 1e-6 + rounding
    ).all()


@pytest.mark.parametrize("penalty", PENALTIES, ids=name)
@pytest.mark.parametrize("is_masked", [False, True])
def test_every_penalty(penalty, is_masked):
    X, atoms = make_signals(11, 9, SIZE)
    mask = np.random.default_rng(1).random(X.shape) < (0.7 if is_masked else 1)
    codes = ss.sparse_encode(X, atoms, penalty, 0.3, mask=mask if is_masked else None, tol=1e-8)
    for x, seen, code in list(zip(X, mask, codes, strict=True))[::10]:
        count = seen.sum()
        least = count * conic.least_objective(
            atoms.T[seen], x[seen], "squared", penalty, 0.3 / count, np.ones(count), False
        )
        found = np.sum((x - code @ atoms)[seen] ** 2) / 2 + 0.3 * penalty(code)
        assert found == pytest.approx(least, abs=1e-6 * (1 + x @ x))


@pytest.mark.parametrize("n", [2, 200])
def test_matching_pursuit_is_scikit_learns(instruction_set, n):
    X, atoms = make_signals(n, 25, 60)
    lengths = np.linalg.norm(atoms, axis=1)
    unit = atoms.T / lengths
    assert_allclose(
        ss.sparse_encode(X, atoms, n_nonzero=6),
        orthogonal_mp(unit, X.T, n_nonzero_coefs=6).T / lengths,
        atol=1e-9,
    )
    X += 1
    assert_allclose(
        ss.sparse_encode(X, atoms, max_error=0.2),
        orthogonal_mp(unit, X.T, tol=25 * 0.04).T / lengths,
        atol=1e-8,
    )


def test_matching_pursuit_with_a_mask_and_exact_signals():
    X, atoms = make_signals(30, 25, 60)
    mask = np.random.default_rng(1).random(X.shape) < 0.7
    for x, seen, code in zip(
        X, mask, ss.sparse_encode(X, atoms, n_nonzero=4, mask=mask), strict=True
    ):
        assert_allclose(
            code, ss.sparse_encode([x[seen]], atoms[:, seen], n_nonzero=4)[0], atol=1e-9
        )
    [code] = ss.sparse_encode([atoms[3] + 1e-8 * atoms[7]], atoms, n_nonzero=1000)
    assert_array_equal(np.flatnonzero(code), [3, 7])


def test_sets_share_a_support():
    X, atoms = make_signals(9, 15, 20)
    sets = list("abcabcaad")
    greedy = ss.sparse_encode(X, atoms, n_nonzero=3, sets=sets, sparse_output=True).toarray()
    convex = ss.sparse_encode(X, atoms, ss.MultiTask(), 2.0, tol=1e-12, sets=sets)
    for label in "abcd":
        rows = np.equal(sets, label)
        support = np.flatnonzero(greedy[rows].any(axis=0))
        assert len(support) == 3
        assert_allclose(greedy[rows][:, support].T, np.linalg.lstsq(atoms[support].T, X[rows].T)[0])
        model = ss.SparseRegressor(ss.MultiTask(), 2.0 / 15, fit_intercept=False, tol=1e-12)
        assert_allclose(convex[rows], model.fit(atoms.T, X[rows].T).coef_, atol=1e-4)
    rows = np.equal(sets, "a")
    assert_allclose(
        ss.sparse_encode(X[rows], atoms, ss.MultiTask(), 2.0, tol=1e-12), convex[rows], atol=1e-4
    )


@pytest.mark.parametrize(
    "options", [{"alpha": 0.4}, {"n_nonzero": 3}, {"penalty": ss.KSupport(3), "alpha": 1.0}]
)
def test_every_form_of_input_and_output(options):
    X, atoms = make_signals(150, 12, 30)
    X = (4 * X).round() * (np.abs(X) > 1)
    X[5] = atoms[7] = 0
    expected = ss.sparse_encode(X, atoms, tol=1e-12, **options)
    assert not expected[5].any() and not expected[:, 7].any()
    for form in (
        sparse.csr_array,
        sparse.coo_matrix,
        np.asfortranarray,
        np.float32,
        np.int64,
        np.ndarray.tolist,
    ):
        found = ss.sparse_encode(form(X), atoms, tol=1e-12, sparse_output=True, **options)
        assert_allclose(found.toarray(), expected, atol=1e-4)
    assert_allclose(
        ss.sparse_encode(X[9:10], atoms, tol=1e-12, **options), expected[9:10], atol=1e-4
    )
    assert not ss.sparse_encode(X * np.nan, atoms, mask=np.zeros(X.shape, bool), **options).any()
    assert not ss.sparse_encode(X, 0 * atoms, **options).any()


@pytest.mark.parametrize(
    "penalty",
    [None, ss.KSupport(2), ss.Tree(np.arange(20) - 1)],
    ids=["lasso", "k-support", "tree"],
)
def test_the_default_alpha_follows_the_units(penalty):
    X, atoms = make_signals(20, 12, 20)
    expected = ss.sparse_encode(X, atoms, penalty, tol=1e-12)
    assert expected.any()
    assert_allclose(
        ss.sparse_encode(X * 1e-30, atoms * 1e20, penalty, tol=1e-12) * 1e50, expected, atol=1e-4
    )


def test_a_support_beyond_the_active_sets_limit():
    X = np.random.default_rng(0).standard_normal((1, 700))
    assert_allclose(
        ss.sparse_encode(X, np.eye(700), alpha=1e-3, tol=1e-12), ss.L1().prox(X, 1e-3), atol=1e-5
    )


def test_bad_input_is_named():
    X, atoms = make_signals(5, 4, 6)
    for arguments, message in [
        ({"X": X * np.nan}, "NaN"),
        ({"X": X * np.inf, "alpha": 1.0}, "infinity"),
        ({"X": X[:0]}, "0 sample"),
        ({"dictionary": atoms.T}, "dictionary must have"),
        ({"dictionary": atoms * np.nan}, "dictionary contains NaN"),
        ({"alpha": -1.0}, "alpha"),
        ({"mask": X}, "mask must be True"),
        ({"mask": X.T > 0}, "mask has shape"),
        ({"n_nonzero": 2, "alpha": 1.0}, "no penalty or alpha"),
        ({"n_nonzero": 2, "penalty": ss.L1(np.ones(6))}, "no penalty or alpha"),
        ({"sets": range(5)}, "sets needs"),
        ({"n_nonzero": 2, "sets": [0, 0, 1, 1, 1], "mask": X > 0}, "takes no mask"),
        ({"penalty": ss.Tree([-1, 0])}, "tree has 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            ss.sparse_encode(**({"X": X, "dictionary": atoms} | arguments))


@pytest.mark.parametrize("unit, atom_unit", [(1e110, 1e60), (1e-110, 1e-60)])
def test_the_default_alpha_holds_where_its_square_would_not(unit, atom_unit):
    X, atoms = make_signals(10, 6, 8)
    found = ss.sparse_encode(X * unit, atoms * atom_unit) * atom_unit / unit
    assert_allclose(found, ss.sparse_encode(X, atoms), atol=1e-6)
