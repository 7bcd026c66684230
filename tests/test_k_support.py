import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from reference import k_support
from structsparse.penalties import L1, KSupport, elastic_net_norm

each_method = pytest.mark.parametrize("method", ["linear", "search"])

SHAPES = {
    "gaussian": lambda rng, d: rng.standard_normal(d),
    "sorted": lambda rng, d: np.sort(rng.standard_normal(d)),
    "constant": lambda rng, d: np.full(d, 0.7),
    "heavy-tailed": lambda rng, d: rng.standard_cauchy(d),
    "ties": lambda rng, d: rng.integers(-3, 4, d).astype(float),
    "mostly zero": lambda rng, d: rng.standard_normal(d) * (rng.random(d) < 0.003),
    "wide range": lambda rng, d: rng.standard_normal(d) * rng.choice([1, 1e-21], d),
    "periodic": lambda rng, d: np.where(np.arange(d) % 64 == 0, 100.0, 1) * rng.random(d),
}


@each_method
def test_known_values(method):
    assert KSupport(3, method=method).norm([3, 2, 1, 0]) == pytest.approx(np.sqrt(14))
    assert KSupport(3, method=method)([3, 2, 1, 0]) == pytest.approx(7)
    assert KSupport(3, method=method).norm([0.7, 0.7, 0.7, 0]) == pytest.approx(0.7 * np.sqrt(3))
    x = KSupport(1, method=method).prox([1.26, 1.9, 2.04], 3.14)
    assert_allclose(x, [0, 0.2006, 0.3406], atol=1e-4)
    assert_allclose(KSupport(2, method=method).prox([3, 2, 1], 0.5), [2, 1.25, 0.25])
    assert_allclose(KSupport(3, method=method).prox([0, -3, 0, 0, 6], 2), [0, -1, 0, 0, 2])
    assert_allclose(KSupport(1, method=method).prox([-4], 1), [-2])
    assert_array_equal(KSupport(2, method=method).prox(np.zeros(5), 1), 0)


@settings(max_examples=400)
@given(
    shape=st.sampled_from(list(SHAPES)),
    d=st.integers(1, 70),
    k=st.integers(1, 72),
    exponent=st.integers(-6, 6),
    seed=st.integers(0, 1000),
)
def test_both_methods_match_the_reference(instruction_set, shape, d, k, exponent, seed):
    v, step = SHAPES[shape](np.random.default_rng(seed), d), 10.0**exponent
    for method in "linear", "search":
        penalty = KSupport(k, method=method)
        expected = k_support.prox_squared(v, k, step)
        assert_allclose(penalty.prox(v, step), expected, atol=1e-11 * np.abs(v).max())
        assert penalty.norm(v) == pytest.approx(k_support.norm(v, k), rel=1e-11)


@pytest.mark.parametrize("shape", SHAPES)
def test_long_vectors_match_the_reference(instruction_set, shape):
    v = SHAPES[shape](np.random.default_rng(1), 30_011)
    for k in 1, 7, 300, 15_000, 30_010:
        assert KSupport(k).norm(v) == pytest.approx(k_support.norm(v, k), rel=1e-9)
        assert KSupport(k).dual_norm(v) == pytest.approx(k_support.dual_norm(v, k), rel=1e-12)
        for step in 1e-5, 0.1, 30.0:
            assert_allclose(
                KSupport(k).prox(v, step), k_support.prox_squared(v, k, step), atol=1e-6
            )


@each_method
@pytest.mark.parametrize("shape", SHAPES)
def test_projection_is_on_the_sphere_and_normal_to_it(method, shape):
    v = SHAPES[shape](np.random.default_rng(2), 1000)
    for k in 1, 9, 600:
        penalty = KSupport(k, method=method)
        assert_array_equal(penalty.project(v, 1.001 * penalty.norm(v)), v)
        assert_array_equal(penalty.project(v, 0), 0)
        for radius in penalty.norm(v) * np.array([1e-6, 0.1, 0.999]):
            x = penalty.project(v, radius)
            assert penalty.norm(x) == pytest.approx(radius, rel=1e-12)
            assert (v - x) @ x == pytest.approx(radius * penalty.dual_norm(v - x), rel=1e-8)


def test_ends_of_the_range_of_k():
    v = np.random.default_rng(3).standard_normal(20)
    assert_allclose(KSupport(1, squared=False).prox(v, 0.5), L1().prox(v, 0.5), atol=1e-14)
    assert_allclose(KSupport(10**30).prox(v, 0.5), v / 1.5)


def test_entries_whose_sum_overflows():
    v = np.array([3.0, 2, 1, 3, 2, 1])
    assert_allclose(KSupport(2).prox(v * 5e307, 0.5) / 5e307, KSupport(2).prox(v, 0.5))


def test_elastic_net_norm_brackets_the_norm():
    w = np.random.default_rng(4).standard_cauchy((200, 30))
    for k in 1, 5, 30:
        bound = elastic_net_norm(w, k)
        assert_allclose(
            bound, np.maximum(np.linalg.norm(w, axis=1), np.abs(w).sum(axis=1) / k**0.5)
        )
        assert np.all(bound <= KSupport(k).norm(w) * (1 + 1e-12))
        assert np.all(KSupport(k).norm(w) < np.sqrt(2) * bound)


def test_dual_norm_of_a_pull_on_a_free_coefficient_is_infinite():
    assert L1([0, 2, np.inf]).dual_norm([0, 3, 9]) == 1.5
    assert L1([0, 2, np.inf]).dual_norm([1, 3, 9]) == np.inf
    assert L1([0, 2], positive=True).dual_norm([-1, 3]) == 1.5


@pytest.mark.parametrize("step", [1e5, 1e9, 1e14, 1e17, 1e200])
def test_ties_keep_their_digits_at_huge_steps(step):
    assert_allclose(KSupport(2).prox(np.ones(100), step), 1 / (1 + 50 * step), rtol=1e-9)
    expected = [3 / (1 + step), 1 / (1 + 2 * step), -1 / (1 + 2 * step), 0]
    assert_allclose(KSupport(2).prox([3, 1, -1, 0.5], step), expected, rtol=1e-9)
    assert_allclose(KSupport(4).project(np.ones(100), 1 / step), 1 / (50 * step), rtol=1e-9)


def test_subnormal_entries():
    v = np.array([6.0, 1, 1])
    assert_allclose(KSupport(2).prox(v * 1e-310, 1.0) / 1e-310, KSupport(2).prox(v, 1.0), rtol=1e-9)
    assert KSupport(2).norm([1, 6e-320, 1e-320, 5e-324]) == 1
