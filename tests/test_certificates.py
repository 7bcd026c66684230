"""A reported gap is never below the true distance from the optimum, whatever is drawn.

Any point whose objective is below the fit's by more than the gap disproves it. The rivals are
CVXPY's solution and a far tighter fit. All objectives are recomputed in NumPy, so a rival's own
error cannot raise a false alarm. CERTIFICATE_EXAMPLES sets how many problems are drawn.
"""

import os
import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.exceptions import ConvergenceWarning

import structsparse as ss
from problems import LOSSES, make_data, make_model, total_loss
from reference import conic
from reference.losses import pointwise

DESIGNS = {
    "plain": lambda X, rng: X,
    "mostly zeros": lambda X, rng: X * (rng.random(X.shape) < 0.3),
    "binary": lambda X, rng: (X > 0.5) * 1.0,
    "duplicates": lambda X, rng: X[:, rng.integers(0, X.shape[1], X.shape[1])],
    "collinear": lambda X, rng: X[:, :1] + 0.03 * X,
    "mixed units": lambda X, rng: X * 10 ** rng.uniform(-2, 2, X.shape[1]),
    "far from zero": lambda X, rng: X + 100,
    "zero and constant": lambda X, rng: np.c_[X[:, 2:], 0 * X[:, 0], 0 * X[:, 0] + 2],
}
STORAGES = {
    "C": np.array,
    "Fortran": np.asfortranarray,
    "float32": np.float32,
    "CSR": sparse.csr_array,
    "float32 CSC": lambda X: sparse.csc_array(X, dtype=np.float32),
    "operator": aslinearoperator,
}


def one_of(*choices):
    return st.sampled_from(choices)


@st.composite
def penalties(draw, size, rng):
    def weights(count):
        kind = draw(one_of("none", "positive", "with 0 and inf"))
        values = rng.uniform(0.3, 3, count)
        if kind == "with 0 and inf" and count > 2:
            values[rng.choice(count, 2, replace=False)] = 0, np.inf
        return None if kind == "none" else values

    def flag():
        return draw(st.booleans())

    def norm():
        return draw(one_of("l2", "linf"))

    parts = [part.tolist() for part in np.array_split(rng.permutation(size), 1 + size // 3)]
    overlaps = [sorted({*part, *rng.integers(0, size, 2).tolist()}) for part in parts]
    parents = [int(rng.integers(-1, node)) for node in range(size)]
    makers = {
        "L1": lambda: ss.L1(weights(size), flag()),
        "ElasticNet": lambda: ss.ElasticNet(draw(one_of(0.5, 0, 0.99)), weights(size), flag()),
        "KSupport": lambda: ss.KSupport(draw(st.integers(1, size + 1)), flag()),
        "Group": lambda: ss.Group(
            parts, norm(), weights(len(parts)), draw(one_of(0, 0.4)), across_targets=flag()
        ),
        "OverlappingGroup": lambda: ss.OverlappingGroup(
            overlaps, norm(), weights(len(parts)), across_targets=flag()
        ),
        "LatentGroup": lambda: ss.LatentGroup(overlaps, weights(len(parts)), across_targets=flag()),
        "Tree": lambda: ss.Tree(parents, norm(), weights(size), flag(), across_targets=flag()),
        "MultiTask": lambda: ss.MultiTask(norm(), weights(size)),
        "TraceNorm": ss.TraceNorm,
        "SpectralKSupport": lambda: ss.SpectralKSupport(draw(one_of(1, 2)), flag()),
    }
    return makers[draw(one_of(*makers))]()


@dataclass
class Case:
    loss: str
    penalty: object
    X: np.ndarray
    #: A column for each output, with NaN in the rows that it lacks. Or multinomial labels.
    Y: np.ndarray
    storage: str
    arguments: dict
    fit_intercept: bool
    standardize: bool

    def fit(self, alpha, **options):
        """The model, and whether it met its tolerance."""
        model = make_model(self.loss, self.penalty, alpha, **options)
        model.set_params(fit_intercept=self.fit_intercept, standardize=self.standardize)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model.fit(STORAGES[self.storage](self.X), **self.arguments)
        return model, not caught

    def scales(self):
        if not self.standardize:
            return 1.0
        weights = self.arguments["sample_weight"]
        spreads = np.sqrt(np.cov(self.X.T, aweights=weights, ddof=0).diagonal())
        is_constant = np.ptp(self.X[weights > 0], axis=0) == 0
        return np.where(is_constant, np.where(self.X[0] == 0, 1, np.abs(self.X[0])), spreads)

    def loss_of(self, point_loss, eta):
        eta = eta + np.reshape(
            self.arguments.get("offset", np.zeros(len(self.X))), (len(self.X), -1)
        )
        return total_loss(point_loss, self.loss, eta, self.Y, self.arguments["sample_weight"])

    def on_matrices(self, W):
        """The penalty and its argument, such that the values of its rows sum to Ω(W)."""
        if getattr(self.penalty, "across_targets", False):
            return conic.widened(self.penalty, *W.shape), W.ravel()
        return self.penalty, W

    def objective(self, alpha, coef, intercept):
        coef = np.atleast_2d(coef)
        penalty, W = self.on_matrices(coef * self.scales())
        return self.loss_of(pointwise, self.X @ coef.T + intercept) + alpha * np.sum(penalty(W))

    def solve_by_cvxpy(self, alpha, outputs):
        W, intercept = cp.Variable((outputs, self.X.shape[1])), cp.Variable((1, outputs))
        eta = (
            self.X / self.scales() @ W.T
            + np.full((len(self.X), 1), 1.0 * self.fit_intercept) @ intercept
        )
        value, constraints = conic.matrix_form(self.penalty, W)
        objective = self.loss_of(conic.pointwise_loss, eta) + alpha * value
        problem = cp.Problem(cp.Minimize(objective), constraints)
        try:
            with warnings.catch_warnings(action="ignore"):
                problem.solve(cp.CLARABEL)
        except cp.SolverError:
            reject()
        penalty, nearly_feasible = self.on_matrices(W.value)
        coef = penalty.prox(nearly_feasible, 0).reshape(W.shape) / self.scales()
        return coef, intercept.value * self.fit_intercept


@st.composite
def cases(draw):
    seed, loss = draw(st.integers(0, 999)), draw(one_of(*LOSSES))
    rng = np.random.default_rng(seed)
    n, size = draw(one_of(30, 12, 150)), draw(one_of(8, 3, 40))
    X, y = make_data(n, size, loss, seed)
    # Rounded, so that every storage holds the same numbers.
    X = DESIGNS[draw(one_of(*DESIGNS))](X, rng).astype(np.float32).astype(float)
    weights = rng.integers(0, 4, n) * 0.7 if draw(st.booleans()) else np.ones(n)
    weights[:6] += weights[:6] == 0
    y[:6] += loss == "poisson"

    forms = {"multinomial": ["one"], "logistic": ["one", "tasks"]}
    form = draw(one_of(*forms.get(loss, ["one", "targets", "missing targets", "tasks"])))
    Y, arguments = y if loss == "multinomial" else y[:, None], {"y": y, "sample_weight": weights}
    if form == "tasks":
        arguments["task"] = task = np.arange(n) // 2 % 3
        Y = np.where(task[:, None] == np.arange(3), Y, np.nan)
    elif form != "one":
        arguments["y"] = Y = np.c_[y, np.roll(y, 1), y + rng.poisson(1, n)]
        Y[6:][rng.random((n - 6, 3)) < 0.3 * (form == "missing targets")] = np.nan
    if draw(st.booleans()):
        shape = (n, 3) if loss == "multinomial" else arguments["y"].shape
        arguments["offset"] = rng.normal(0, 0.3, shape)
    penalty, storage = draw(penalties(size, rng)), draw(one_of(*STORAGES))
    return Case(
        loss, penalty, X, Y, storage, arguments, draw(one_of(True, False)), draw(st.booleans())
    )


@settings(max_examples=int(os.environ.get("CERTIFICATE_EXAMPLES", 100)))
@given(case=cases(), multiple=one_of(1, 0.1, 10, 30), tol=one_of(1e-6, 1e-3, 0.1))
def test_no_point_beats_a_fit_by_more_than_its_gap(case, multiple, tol):
    alpha = multiple * case.fit(None, tol=1.0, max_iter=1)[0].alpha_
    fits = [
        case.fit(alpha, tol=1e-10),
        case.fit(alpha, tol=tol),
        case.fit(alpha, max_iter=1),
        case.fit(alpha, tol=tol, solver="fista", max_iter=1),
        case.fit(alpha, tol=tol, solver="fista", max_iter=30),
    ]
    found = [case.objective(alpha, model.coef_, model.intercept_) for model, _ in fits]
    zeros = 0 * np.atleast_2d(fits[0][0].coef_)
    least = min(*found, case.objective(alpha, *case.solve_by_cvxpy(alpha, len(zeros))))
    above_null = case.objective(alpha, zeros, 0)
    for (model, has_converged), objective in zip(fits, found, strict=True):
        assert objective - least <= model.dual_gap_ + 1e-10 * above_null
        assert 0 <= model.dual_gap_ <= (model.tol * above_null if has_converged else np.inf)
    assert fits[1][1]
