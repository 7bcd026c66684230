"""`CardinalityPCA`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._checks import integer, option, real
from .._limits import check_limit
from .base import Components, check_counts
from .data import Data, Samples, widen

#: Up to this many columns the covariance is formed, which the relaxation needs.
MAX_STORED_SIDE = 3000


@dataclass(eq=False, repr=False)
class CardinalityPCA(Components):
    """One after another, the unit vectors with at most `n_nonzero` loadings and the most variance.

    That problem is NP-hard. The fit is the best that truncated power iterations and swaps reach
    from many starts, and `upper_bound_` limits what any vector could do.

    Parameters
    ----------
    n_components : int, default=None
        By default as many as `n_nonzero` lists, or else at most 10.
    n_nonzero : int or one for each component, default=None
        By default the square root of the number of features, rounded up.
    method : {"power", "sdp"}, default="power"
        "sdp" also solves the semidefinite relaxation DSPCA. Its solution, rounded, is one more
        start, and its bound is much tighter. It takes at most 3,000 features.
    precomputed : bool, default=False
        X is a covariance or correlation matrix. `transform` then takes centred rows.
    deflation : {"schur", "projection", "hotelling"}, default="schur"
        How a component x leaves the covariance C: C − Cx·xᵀC/xᵀCx, (I − xxᵀ)C(I − xxᵀ), or
        C − xᵀCx·xxᵀ. With the first, each maximises its own `explained_variance_`.
    tol : float, default=1e-3
        How near the relaxation's bound must be to its optimum, as a share.
    max_iter : int, default=20_000
        Steps allowed to the relaxation.

    Attributes
    ----------
    upper_bound_ : array of shape (n_components,)
        No unit vector with so many loadings has more variance under that component's deflated C.

    The others are those of `SparsePCA`, with the components in the order in which they were found.
    """

    n_nonzero: Any = None
    method: str = "power"
    precomputed: bool = False
    deflation: str = "schur"
    tol: float = 1e-3
    max_iter: int = 20_000

    def _fit(self, data: Data, count: int, names: Any) -> None:
        size = len(data.means)
        counts = check_counts(
            int(np.ceil(np.sqrt(size))) if self.n_nonzero is None else self.n_nonzero, count
        )
        relaxes = option("method", self.method, ("power", "sdp")) == "sdp"
        deflation = getattr(
            _core.Deflation,
            option("deflation", self.deflation, ("schur", "projection", "hotelling")),
        )
        tol, max_iter = real("tol", self.tol), integer("max_iter", self.max_iter)
        if relaxes:
            check_limit("X's features, with method='sdp'", size, MAX_STORED_SIDE)
        part, kept = data.varying()
        if isinstance(part, Samples):
            entries = part.covariance() if len(kept) <= MAX_STORED_SIDE else None
            source: tuple[Any, Any, float, float] = entries, part.matrix, part.divisor, 0.0
        else:
            source = part.covariance(), None, 1.0, part.deficit
        components, self.upper_bound_, has_converged = _core.fit_cardinalities(
            *source, counts, deflation, relaxes, tol, max_iter
        )
        self.n_iter_ = count
        components = widen(components, kept, data)
        self._describe(data, components, sorts=False, has_converged=has_converged)
