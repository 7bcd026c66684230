import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.decomposition import NMF
from threadpoolctl import threadpool_limits

import structsparse as ss
from catalog import OVERLAPS


def make_stream(n, seed=0, k=15, m=20):
    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal((k, m))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    codes = rng.standard_normal((n, k)) * (rng.random((n, k)) < 2 / k)
    return codes @ atoms + 0.01 * rng.standard_normal((n, m)), atoms


def recovered(model, atoms):
    return np.mean(np.abs(model.components_ @ atoms.T).max(axis=0) > 0.98)


@pytest.mark.parametrize("options", [{}, {"batch_size": None}, {"n_nonzero": 2}], ids=repr)
@pytest.mark.parametrize("hidden", [0, 0.3])
def test_planted_atoms_are_recovered(options, hidden):
    X, atoms = make_stream(2000)
    mask = np.random.default_rng(1).random(X.shape) >= hidden
    model = ss.DictionaryLearning(18, **options).fit(
        np.where(mask, X, np.nan), mask=mask if hidden else None
    )
    assert recovered(model, atoms) >= 0.9
    assert np.linalg.norm(model.components_, axis=1).max() <= 1 + 1e-12


def test_a_drifting_stream_is_followed_in_constant_memory():
    model, sizes = ss.DictionaryLearning(18, alpha=0.1, memory=1000), []
    for seed in 0, 1:
        X, atoms = make_stream(20_000, seed)
        for batch in np.array_split(X, 200):
            model.partial_fit(batch)
        assert recovered(model, atoms) >= 0.9
        sizes.append(len(pickle.dumps(model := pickle.loads(pickle.dumps(model)))))
    assert sizes[1] < sizes[0] + 100


def test_masks_may_begin_in_the_middle_of_a_stream():
    X, atoms = make_stream(3000)
    model = ss.DictionaryLearning(18).fit(X)
    model.partial_fit(X[:50], mask=np.arange(20) % 3 > 0).partial_fit(X[:50])
    assert recovered(model, atoms) >= 0.9
    before = model.components_.copy()
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(np.r_[X, X[:1] * np.nan])
    assert_array_equal(model.components_, before)


def test_dead_atoms_come_back():
    X, atoms = make_stream(2000)
    for batch_size in 100, None:
        assert (
            recovered(
                ss.DictionaryLearning(
                    alpha=0.1, batch_size=batch_size, dict_init=np.zeros((18, 20))
                ).fit(X),
                atoms,
            )
            >= 0.8
        )


def test_alternation_never_raises_the_objective():
    X = make_stream(300)[0]
    scores = [
        ss.DictionaryLearning(8, batch_size=None, max_iter=count).fit(X).score(X)
        for count in range(1, 7)
    ]
    assert np.diff(scores).min() > 0


@pytest.mark.parametrize("atoms, order", [("nonnegative", 2), ("nonnegative-l1", 1)])
@pytest.mark.parametrize("is_masked", [False, True])
def test_atoms_keep_to_their_set(atoms, order, is_masked):
    X = load_digits().data[:300]
    mask = np.random.default_rng(0).random(X.shape) < 0.8 if is_masked else None
    components = ss.DictionaryLearning(6, atoms=atoms, max_iter=5).fit(X, mask=mask).components_
    assert components.min() == 0
    assert_allclose(np.linalg.norm(components, order, axis=1), 1, atol=1e-9)


def test_nmf_and_k_means_reach_scikit_learns_objectives():
    X = load_digits().data
    model = ss.DictionaryLearning(10, ss.L1(positive=True), 0.0, "nonnegative", None).fit(X)
    assert model.transform(X).min() == 0
    assert (
        -model.score(X) * 2 * len(X)
        <= 1.02 * NMF(10, max_iter=1000, random_state=0).fit(X).reconstruction_err_ ** 2
    )
    model = ss.DictionaryLearning(10, "one-hot", batch_size=None).fit(X)
    assert_array_equal(np.sort(model.transform(X))[:, -2:], [[0, 1]] * len(X))
    inertia = np.sum((X - model.inverse_transform(model.transform(X))) ** 2)
    assert inertia == pytest.approx(-2 * len(X) * model.score(X))
    assert inertia <= 1.05 * KMeans(10, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(
    "penalty",
    [ss.Tree(ss.groups.balanced_tree([3, 2]), "linf"), ss.LatentGroup(OVERLAPS), ss.KSupport(2)],
    ids=["tree", "latent", "k-support"],
)
def test_structured_codes(penalty):
    X = make_stream(400)[0]
    model = ss.DictionaryLearning(None, penalty, max_iter=10).fit(X)
    codes = model.transform(X)
    objective = np.sum((X - codes @ model.components_) ** 2, axis=1) / 2 + model.alpha_ * penalty(
        codes
    )
    assert -model.score(X) == pytest.approx(objective.mean(), rel=1e-5)
    assert model.score(X) > ss.DictionaryLearning(None, penalty, max_iter=1).fit(X).score(X)
    if isinstance(penalty, ss.Tree):
        assert not ((codes[:, 1:] != 0) & (codes[:, penalty.parents[1:]] == 0)).any()


def test_storage_units_and_threads_do_not_matter():
    X = make_stream(700)[0].round(1)
    model = ss.DictionaryLearning(10, max_iter=3)
    with threadpool_limits(1):
        expected = model.fit(X).components_
    for form in X, sparse.csc_array(X), X * 1e-6, X * 1e6:
        assert_allclose(model.fit(form).components_, expected, atol=1e-6)
    assert not model.fit(0 * X).transform(0 * X).any()
    assert np.isfinite(model.fit(X[:1]).components_).all()


def make_corpus(n=400):
    """Words 0–9 are common, the next two tens belong to a subject, and the last four to a theme."""
    rng = np.random.default_rng(0)
    themes = rng.integers(0, 4, n)
    blocks = np.c_[np.ones(n), np.eye(2)[themes // 2], np.eye(4)[themes]]
    return sparse.csr_array(rng.poisson(3 * blocks.repeat(10, axis=1))), themes


def test_topics_follow_a_planted_tree():
    counts, themes = make_corpus()
    model = ss.TopicTree([2, 2]).fit(counts)
    words = model.top_words(np.arange(70) // 10, 5)
    assert {own[0] for own in words[3:]} == {3, 4, 5, 6}
    assert [(words[leaf][0] - 3) // 2 for leaf in (3, 5)] == [
        (words[leaf][0] - 3) // 2 for leaf in (4, 6)
    ]
    codes = model.transform(counts)
    assert_array_equal(
        np.array([own[0] for own in words[3:]])[codes[:, 3:].argmax(axis=1)] - 3, themes
    )
    assert codes.min() == 0 and model.components_.sum(axis=1).max() <= 1 + 1e-9
    assert not model.transform(np.zeros((1, 70))).any()
    with pytest.raises(ValueError, match="Negative"):
        model.fit(-counts)


def test_bad_input_is_named():
    X = make_stream(30)[0]
    for options, message in [
        ({"atoms": "unit"}, "atoms"),
        ({"penalty": "l1"}, "penalty"),
        ({"penalty": ss.MultiTask()}, "one code at a time"),
        ({"n_components": 10**9}, "limit"),
        ({"n_nonzero": 2, "alpha": 1.0}, "no penalty or alpha"),
        ({"dict_init": np.ones((3, 3))}, "dict_init"),
        ({"batch_size": 0}, "batch_size"),
    ]:
        with pytest.raises(ValueError, match=message):
            ss.DictionaryLearning(**options).fit(X)


@pytest.mark.parametrize("shift", [50, 1e8])
def test_k_means_far_from_the_origin(shift):
    rng = np.random.default_rng(0)
    X = 10 * np.eye(16)[:4].repeat(50, 0) + 0.1 * rng.standard_normal((200, 16)) + shift
    for mask in None, rng.random(X.shape) > 0.1:
        assert ss.DictionaryLearning(4, "one-hot").fit(X, mask=mask).score(X) > -0.2


def test_a_stream_may_start_with_silence():
    X = make_stream(300)[0] * 1e-3
    assert ss.DictionaryLearning(8).partial_fit(0 * X).partial_fit(X).transform(X).any()
