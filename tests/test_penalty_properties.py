"""What holds for every penalty in the catalogue."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import structsparse as ss
from catalog import NORMS, PENALTIES, SIZE, SQUARED_NORMS, name
from forms import DENSE_FORMS
from reference import conic

# Few distinct values make ties and zeros common.
entries = st.sampled_from([0.0, 0.7, -0.7, 1.0, 3.0]) | st.floats(-5, 5).map(lambda x: round(x, 6))
vectors = arrays(float, SIZE, elements=entries)
steps = st.sampled_from([1e-6, 0.01, 0.3, 1.0, 4.0, 1e3])
each_penalty = pytest.mark.parametrize("penalty", PENALTIES, ids=name)
each_norm = pytest.mark.parametrize("penalty", NORMS + SQUARED_NORMS, ids=name)
few = settings(max_examples=25)


def batch(rows=6, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, SIZE)) * 2


@each_penalty
def test_value_and_prox_match_cvxpy(penalty):
    v, x = batch()[0], cp.Variable(SIZE)
    value, constraints = conic.penalty_form(penalty, x)
    least = conic.minimize(cp.sum_squares(x - v) / 2 + 0.3 * value, constraints)
    found = penalty.prox(v, 0.3)
    assert np.sum((found - v) ** 2) / 2 + 0.3 * penalty(found) == pytest.approx(least, abs=1e-7)
    assert penalty(found) == pytest.approx(
        conic.minimize(value, [*constraints, x == found]), abs=1e-6
    )


@each_penalty
@few
@given(v=vectors, other=vectors, step=steps)
def test_prox_gives_a_subgradient(instruction_set, penalty, v, other, step):
    x = penalty.prox(v, step)
    for z in penalty.prox([other, x + 1e-3 * other, 2 * x, 0 * x], 0):
        assert step * (penalty(z) - penalty(x)) >= (v - x) @ (z - x) - 1e-9 * (1 + step)


@each_norm
@few
@given(v=vectors, step=steps)
def test_moreau_identity(instruction_set, penalty, v, step):
    """v = x + u, where u is the prox of the conjugate: Fenchel's inequality is then tight."""
    x = penalty.prox(v, step)
    u = v - x
    size, dual_size = penalty.norm(x), penalty.dual_norm(u)
    assert u @ x == pytest.approx(size * dual_size, rel=1e-8, abs=1e-9)
    expected = step * size if penalty in SQUARED_NORMS else min(step, penalty.dual_norm(v))
    assert dual_size == pytest.approx(expected, rel=1e-8, abs=1e-9)


@each_norm
@few
@given(a=vectors, b=vectors)
def test_norm_axioms(instruction_set, penalty, a, b):
    for norm in penalty.norm, penalty.dual_norm:
        assert (norm(a) > 0) == a.any()
        assert norm(-2.5 * a) == pytest.approx(2.5 * norm(a), rel=1e-9)
        assert norm(a + b) <= (norm(a) + norm(b)) * (1 + 1e-9)
    assert a @ b <= penalty.norm(a) * penalty.dual_norm(b) * (1 + 1e-9)


@each_norm
@pytest.mark.parametrize("scale", [1e-160, 1e160])
def test_extreme_scales(instruction_set, penalty, scale):
    v = np.vstack([batch(), batch().round()])
    step = 0.4 if penalty in SQUARED_NORMS else 0.4 * scale
    assert_allclose(penalty.prox(v * scale, step) / scale, penalty.prox(v, 0.4), atol=1e-9)
    assert_allclose(penalty.norm(v * scale) / scale, penalty.norm(v), rtol=1e-9)
    assert_allclose(penalty.dual_norm(v * scale) / scale, penalty.dual_norm(v), rtol=1e-9)


@each_penalty
def test_a_batch_is_its_rows(instruction_set, penalty):
    v = batch(5000)
    v.flags.writeable = False
    x = penalty.prox(np.asfortranarray(v), 0.5)
    for row in (0, 1, 2503, 4999):
        assert_allclose(x[row], penalty.prox(v[row].tolist(), 0.5), atol=1e-12)
        assert penalty(x)[row] == pytest.approx(penalty(x[row]), rel=1e-12)


@each_penalty
def test_every_form_of_input_gives_one_prox_and_is_never_written(penalty):
    v = (2 * batch()).round()
    expected = penalty.prox(v, 0.5)
    for form, convert in DENSE_FORMS.items():
        given = convert(v)
        assert_array_equal(penalty.prox(given, 0.5), expected, form)
        assert_array_equal(np.asarray(given, float), v, form)


@pytest.mark.parametrize(
    "penalty",
    [
        ss.L1(),
        ss.KSupport(3, squared=False),
        *(kind([[0]]) for kind in (ss.Group, ss.OverlappingGroup, ss.LatentGroup)),
        *(kind([[0]], "linf") for kind in (ss.Group, ss.OverlappingGroup)),
        *(ss.Tree([-1], norm) for norm in ("l2", "linf")),
        ss.MultiTask(),
        ss.TraceNorm(),
        ss.SpectralKSupport(3, squared=False),
    ],
    ids=repr,
)
def test_every_norm_of_one_entry_is_its_size(penalty):
    found = penalty([-3]), penalty.dual_norm([-3]), *penalty.prox([-3]), *penalty.prox([0])
    assert_allclose(found, [3, 3, -2, 0])


@each_penalty
def test_copies_behave_alike(penalty):
    for copy in clone(penalty), pickle.loads(pickle.dumps(penalty)):
        assert_array_equal(copy.prox(batch(), 0.5), penalty.prox(batch(), 0.5))


@each_penalty
def test_bad_input_is_named(instruction_set, penalty):
    for bad in np.nan, np.inf:
        for position in 0, SIZE - 1:
            v = batch()[0]
            v[position] = bad
            for call in penalty, penalty.prox:
                with pytest.raises(ValueError, match="NaN or infinity"):
                    call(v)
    for step in -1.0, np.nan, np.inf:
        with pytest.raises(ValueError, match="step"):
            penalty.prox(batch(), step)
    with pytest.raises(ValueError, match="dimensions"):
        penalty.prox(np.ones((2, 2, SIZE)))
    with pytest.raises(ValueError, match="real numbers"):
        penalty.prox(batch() * 1j)
