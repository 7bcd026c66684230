"""`ElasticNetPCA`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._checks import integer, real
from .._matrix import make_storage
from .._threads import interruptibly
from .base import Components, check_counts, per_component
from .data import Data, Samples, widen

#: `l1=None` is this share of the l1 that would empty the component.
DEFAULT_L1_SHARE = 0.2
#: `l2=None` is this share of the mean variance.
DEFAULT_L2_SHARE = 1e-6
#: Tall data with at most this many columns are replaced by a root of their covariance.
MAX_ROOT_SIDE = 2000


@dataclass(eq=False, repr=False)
class ElasticNetPCA(Components):
    """Sparse loadings that project almost as the principal ones (Zou, Hastie and Tibshirani 2006).

    With C the covariance, it starts with A as the principal components, and by turns minimises
    (aⱼ − vⱼ)ᵀC(aⱼ − vⱼ) + l2·‖vⱼ‖² + l1ⱼ·‖vⱼ‖₁ over each vⱼ, and makes A the polar factor of C·V.

    Parameters
    ----------
    n_components : int, default=None
        By default as many as `l1` or `n_nonzero` lists, or else at most 10.
    l1 : float or one for each component, default=None
        By default a fifth of the l1 that would empty it.
    l2 : float, default=None
        By default 10⁻⁶ of the mean variance. Only a large l2 allows more non-zeros than rows, so if
        `n_nonzero` asks for that, the default is the total variance over the rows.
    precomputed : bool, default=False
        X is a covariance or correlation matrix. `transform` then takes centred rows.
    n_nonzero : int or one for each component, default=None
        Instead of l1, the most non-zeros.
    tol : float, default=1e-3
        It ends once no loading of a unit component changes by more than this.
    max_iter : int, default=1000

    Attributes
    ----------
    l1_ : array of shape (n_components,)

    The others are those of `SparsePCA`, with the components in the order of the principal ones.
    """

    l1: Any = None
    l2: float | None = None
    precomputed: bool = False
    n_nonzero: Any = None
    tol: float = 1e-3
    max_iter: int = 1000

    def _fit(self, data: Data, count: int, names: Any) -> None:
        if self.l1 is not None and self.n_nonzero is not None:
            raise ValueError("Give l1 or n_nonzero, not both")
        l1 = np.full(count, -DEFAULT_L1_SHARE)
        if self.l1 is not None:
            l1 = np.array(
                [real("l1", each) for each in per_component("l1", self.l1, count).tolist()]
            )
        size = len(data.means)
        l2 = (
            DEFAULT_L2_SHARE * data.total_variance / size
            if self.l2 is None
            else real("l2", self.l2)
        )
        counts = (
            np.empty(0, np.intp) if self.n_nonzero is None else check_counts(self.n_nonzero, count)
        )
        if (
            self.l2 is None
            and isinstance(data, Samples)
            and data.divisor <= counts.max(initial=0) < size
        ):
            l2 = data.total_variance / data.divisor
        part, kept = data.varying()
        if isinstance(part, Samples) and 2 * len(kept) >= min(part.X.shape[0], 2 * MAX_ROOT_SIDE):
            matrix, divisor = part.matrix, part.divisor
        else:
            values, vectors = interruptibly(np.linalg.eigh, part.covariance())
            root = (vectors * np.sqrt(values * (values > 1e-14 * values[-1]))).T
            matrix, divisor = _core.CenteredMatrix(make_storage(root), False), 1
        components, self.l1_, self.n_iter_, has_converged = matrix.fit_projector(
            divisor, l1, l2, counts, real("tol", self.tol), integer("max_iter", self.max_iter)
        )
        self.n_iter_ = max(self.n_iter_, 1)
        components = widen(components, kept, data)
        self._describe(data, components, sorts=False, has_converged=has_converged)
