import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

import structsparse as ss


def on_column(j):
    return lambda A, B: rbf_kernel(A[:, [j]], B[:, [j]], gamma=0.5)


KERNELS = {f"x{j}": on_column(j) for j in range(4)}
rng = np.random.default_rng(0)
X, NEW = rng.uniform(-2, 2, (2, 80, 4))
y = np.sin(2 * X[:, 0]) + X[:, 2] ** 2 / 2 + 0.05 * rng.standard_normal(80)


def test_the_fit_is_kernel_ridge_with_the_reported_weights():
    model = ss.MultipleKernelRegressor(KERNELS, 0.03).fit(X, y)
    assert [name for name, weight in model.kernel_weights_.items() if weight > 0] == ["x0", "x2"]

    def mixed(A):
        return sum(
            model.kernel_weights_[name] * kernel(A, X) / (1 - kernel(X, X).mean())
            for name, kernel in KERNELS.items()
        )

    ridge = 80 * 0.03 / sum(model.model_.group_strengths_.values())
    system = np.block([[mixed(X) + ridge * np.eye(80), np.ones((80, 1))], [np.ones(80), 0]])
    *duals, intercept = np.linalg.solve(system, np.r_[y, 0])
    assert_allclose(model.predict(NEW), mixed(NEW) @ duals + intercept, atol=2e-3)


def test_cross_validated_classifier_finds_the_kernel():
    model = ss.MultipleKernelClassifier(KERNELS, "cv").fit(X, np.abs(X[:, 1]) > 1)
    assert max(model.kernel_weights_, key=model.kernel_weights_.get) == "x1"
    assert model.score(NEW, np.abs(NEW[:, 1]) > 1) > 0.9


def test_default_kernels_do_not_depend_on_units():
    expected = ss.MultipleKernelRegressor().fit(X, y).predict(NEW)
    assert_allclose(
        ss.MultipleKernelRegressor().fit(X * 1e6, y).predict(NEW * 1e6), expected, atol=5e-3
    )


def test_a_function_that_is_no_kernel():
    with pytest.raises(ValueError, match="'bad' is not symmetric and positive"):
        ss.MultipleKernelRegressor({"bad": lambda A, B: -A @ B.T}).fit(X, y)
