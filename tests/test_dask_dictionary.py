"""Codes and dictionaries on Dask arrays are those, or as good as those, found in memory."""

import dask
import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import structsparse as ss
from structsparse.dictionary import spread
from test_dask_linear import _in_this_thread, counted, in_blocks  # noqa: F401


def make_signals(n=3000, kinds=1):
    """Mixtures of three atoms each. With several kinds, runs of rows use atoms of their own."""
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((24, 16))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    used = (
        rng.integers(24 // kinds, size=(n, 3))
        + (np.arange(n) * kinds // n * (24 // kinds))[:, None]
    )
    X = np.einsum("ij,ijk->ik", rng.standard_normal((n, 3)), atoms[used])
    return X + 0.01 * rng.standard_normal(X.shape), atoms


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("chunks", [(70, -1), (90, 5)])
@pytest.mark.parametrize(
    "options",
    [{}, {"n_nonzero": 3}, {"penalty": ss.Group(np.arange(24) // 3)}, {"sparse_output": True}],
    ids=str,
)
def test_codes(options, chunks, form):
    X, atoms = make_signals(200)
    observed = np.random.default_rng(1).random(X.shape) < 0.8
    for mask, lazy_mask in (
        (None, None),
        (observed, da.from_array(observed, 64)),
        (observed[0],) * 2,
    ):
        found = ss.sparse_encode(in_blocks(X, chunks, form), atoms, mask=lazy_mask, **options)
        known = ss.sparse_encode(X, atoms, mask=mask, **options)
        assert isinstance(found, da.Array) and found.shape == known.shape
        assert abs(found.compute() - known).max() < 1e-6


def test_codes_are_lazy():
    X, atoms = make_signals(200)
    lazy, reads = counted(X, (70, -1))
    model = ss.DictionaryLearning(24, alpha=0.1, dict_init=atoms, max_iter=1).fit(X)
    ss.sparse_encode(lazy, atoms, alpha=0.1)
    restored = model.inverse_transform(model.transform(lazy))
    assert not reads
    np.testing.assert_allclose(restored, model.inverse_transform(model.transform(X)), atol=1e-9)
    assert model.score(lazy) == pytest.approx(model.score(X))


@pytest.mark.parametrize("options", [{}, {"n_nonzero": 2}, {"penalty": "one-hot"}], ids=str)
def test_alternation_is_that_in_memory(client, options):
    X, _ = make_signals(600)
    model = ss.DictionaryLearning(24, batch_size=None, max_iter=4, **options)
    found = clone(model).fit(in_blocks(X, (200, 10)))
    np.testing.assert_allclose(found.components_, model.fit(X).components_, atol=1e-6)


@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_online_steps_learn_as_well_as_in_memory(form, is_masked):
    X, _ = make_signals()
    mask = np.random.default_rng(1).random(X.shape) < 0.8 if is_masked else None
    model = ss.DictionaryLearning(24, alpha=0.1)
    found = clone(model).fit(in_blocks(X, (750, -1), form), mask=mask)
    assert -found.score(X) <= 1.03 * -model.fit(X, mask=mask).score(X)


@pytest.mark.parametrize("held_numbers", [0, 10**9])
def test_blocks_of_different_kinds_all_count(held_numbers, monkeypatch):
    monkeypatch.setattr(spread, "HELD_NUMBERS", held_numbers)
    X, _ = make_signals(24_000, kinds=8)
    (lazy, reads), start = counted(X, (2000, -1)), make_signals(24)[0]
    model = ss.DictionaryLearning(alpha=0.1, max_iter=2, dict_init=start)
    assert -clone(model).fit(lazy).score(X) <= 1.05 * -model.fit(X).score(X)
    assert max(reads.values()) <= (2 if held_numbers else 4) + 1  # for a dead atom


def test_online_steps_on_a_cluster(client, monkeypatch):
    monkeypatch.setattr(spread, "HELD_NUMBERS", 0)
    monkeypatch.setattr(spread, "DEFAULT_STEPS", 5)
    X, _ = make_signals()
    lazy, model = in_blocks(X, (500, -1)), ss.DictionaryLearning(24, max_iter=1)
    found = clone(model).fit(lazy)
    with dask.config.set(scheduler="threads", num_workers=2):
        np.testing.assert_allclose(found.components_, model.fit(lazy).components_, atol=1e-9)


def test_partial_fit_goes_on_across_kinds_of_input():
    X, _ = make_signals()
    model = ss.DictionaryLearning(24, alpha=0.1).partial_fit(X[:500])
    before = model.score(X)
    assert model.partial_fit(in_blocks(X, 1000)).score(X) > before
    with dask.config.set(scheduler="threads"):
        again = (
            ss.DictionaryLearning(24, alpha=0.1)
            .partial_fit(X[:500])
            .partial_fit(in_blocks(X, 1000))
        )
    np.testing.assert_array_equal(again.components_, model.components_)


def test_bad_input():
    X, atoms = make_signals(100)
    lazy = in_blocks(X, 50)
    with pytest.raises(ValueError, match="ties signals"):
        ss.sparse_encode(lazy, atoms, ss.MultiTask())
    with pytest.raises(ValueError, match="unknown chunk sizes"):
        ss.DictionaryLearning().fit(lazy[lazy[:, 0] > 0])
    with pytest.raises(ValueError, match="mask has shape"):
        ss.sparse_encode(lazy, atoms, mask=lazy[1:] > 0)
    with pytest.raises(TypeError, match="mask is a Dask array, but X is not"):
        ss.sparse_encode(X, atoms, mask=lazy > 0)
    X[70, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        ss.DictionaryLearning(4, alpha=0.1).fit(in_blocks(X, 50))
    with pytest.raises(ValueError, match="NaN"):
        ss.sparse_encode(in_blocks(X, 50), atoms, alpha=0.1).compute()
