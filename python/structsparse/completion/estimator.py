"""`MatrixCompletion`."""

from dataclasses import dataclass
from typing import Any

from .._checks import optional, real
from .base import Completer
from .cells import Cells
from .solver import Solver


@dataclass(eq=False, repr=False)
class MatrixCompletion(Completer):
    """Fills the gaps of a matrix with one of low rank, which it finds itself.

    Minimises ½Σ over the observed cells of (x − offsets − M)², plus alpha times the sum of M's
    singular values. M is held as factors and never formed.

    Parameters
    ----------
    alpha : float, default=None
        By default a third of the spectral norm that the centred values have with random signs,
        or more where rows and columns have only a cell or two.
    center : bool, default=True
        First take out the mean, and row and column offsets fitted by ridge regression.
    tol : float, default=1e-6
        The duality gap allowed, as a share of the objective at M = 0.
    random_state : int or None, default=0
        Seeds the search for singular vectors. Without `max_rank` it changes the fit within `tol`.
    standardize : bool or "auto", default="auto"
        Complete the columns scaled to mean 0 and variance 1. "auto" does so if they are plainly in
        different units, unless alpha is given or `center` is off.
    max_rank : int, default=None
        A cap on the rank. If it binds, the fit is a local optimum of the factors, and `dual_gap_`
        is its distance from the uncapped optimum. It allows `alpha=0`.
    offset_shrinkage : float, default=5
        The ridge on the offsets, as a count of imagined cells that pull each to 0.
    max_iter : int, default=200
        Rounds allowed.

    Attributes
    ----------
    row_factors_, singular_values_, column_factors_
        M is `row_factors_ * singular_values_ @ column_factors_.T`, an SVD.
    rank_ : int
    mean_, row_offsets_, column_offsets_
    column_centers_, column_scales_ : arrays
        The model is of (x − centers)/scales. They are 0 and 1 unless it standardised.
    row_ids_, column_ids_ : arrays
        The ids, in the order of the factors.
    alpha_, dual_gap_, n_iter_
    """

    alpha: float | None = None
    center: bool = True
    tol: float = 1e-6
    random_state: Any = 0

    def _chooses_alpha(self) -> bool:
        return self.alpha is None

    def _fit(self, cells: Cells) -> None:
        settings = self._settings()
        alpha = optional(real, "alpha", self.alpha)
        solver = Solver(cells, settings)
        self._fit_alpha(cells, solver, settings, solver.default_alpha() if alpha is None else alpha)
