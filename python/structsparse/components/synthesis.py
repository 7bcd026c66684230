"""Components from which the data are rebuilt: `SparsePCA` and `StructuredPCA`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._checks import flag, integer, integers, real
from .._estimator import draw_seed
from .._typing import Floats
from ..groups._builders import grid_heights
from ..penalties import Penalty
from ..penalties.base import Layout
from ..penalties.elastic_net import check_penalty, is_plain_l1
from ..penalties.matrix import MatrixNorm
from .base import Components
from .data import Samples, widen


@dataclass(eq=False, repr=False, kw_only=True)
class _Synthesis(Components):
    n_nonzero: int | None = None
    positive: bool = False
    max_iter: int = 2000

    def _max_count(self) -> int:
        return 0 if self.n_nonzero is None else integer("n_nonzero", self.n_nonzero)

    def _synthesize(
        self, data: Samples, count: int, rule: _core.ComponentRule, default_share: float
    ) -> tuple[Floats, bool]:
        components, self.alpha_, self.n_iter_, has_converged = data.matrix.synthesize(
            rule,
            count,
            -default_share if self.alpha is None else real("alpha", self.alpha),
            flag("positive", self.positive),
            real("tol", self.tol),
            integer("max_iter", self.max_iter),
            draw_seed(self.random_state),
        )
        return components, has_converged

    def _finish(self, data: Samples, components: Floats, has_converged: bool) -> None:
        order = self._describe(data, components, sorts=True, has_converged=has_converged)
        self.strengths_ = abs((components[order] * self.components_).sum(axis=1))


@dataclass(eq=False, repr=False)
class SparsePCA(_Synthesis):
    """Sparse components that rebuild the data.

    Finds a local minimum of ½‖X − U·V‖² + alpha·Σ penalty(row of V), for the centred X and with
    the columns of U in the unit ball.

    Parameters
    ----------
    n_components : int, default=None
        By default 10, or fewer if X has fewer rows or columns.
    penalty : Penalty, default=L1()
    alpha : float, default=None
        By default a fifth of the alpha that empties a typical starting component.
    tol : float, default=1e-6
        It ends once rounds gain less than this share of ½‖X‖².
    random_state : int or None, default=0
    n_nonzero : int, default=None
        Instead of alpha, the most non-zeros in a component. With `L1()` they are not shrunk.
    positive : bool, default=False
        Forbid negative loadings.
    max_iter : int, default=2000

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        Of unit length, with the largest loading positive, by decreasing `explained_variance_`. One
        that alpha empties, or that is beyond the rank of X, is zero.
    strengths_ : array of shape (n_components,)
        The rows of V are `components_` times these.
    explained_variance_, explained_variance_ratio_ : arrays of shape (n_components,)
        The variance of X·component that the earlier ones do not explain, and its share of all.
    mean_, alpha_, n_iter_
    """

    penalty: Penalty | None = None
    alpha: float | None = None
    tol: float = 1e-6
    random_state: Any = 0

    def _fit(self, data: Samples, count: int, names: Any) -> None:
        penalty, max_count = check_penalty(self.penalty), self._max_count()
        if isinstance(penalty, MatrixNorm):
            raise ValueError("penalty must apply to one component at a time, not to a matrix")
        if max_count and self.alpha is not None:
            raise ValueError("Give alpha or n_nonzero, not both")
        if max_count and is_plain_l1(penalty):
            rule = _core.ComponentRule(max_count)
        else:
            rule = _core.ComponentRule(
                penalty._operator(Layout(len(data.means), 1, names)), max_count
            )
        self._finish(data, *self._synthesize(data, count, rule, 0.0 if max_count else 0.2))
        if max_count and data.total_variance > 0 and not self.components_.any():
            raise ValueError(
                f"n_nonzero={max_count} is below the least support that penalty allows"
            )


@dataclass(eq=False, repr=False)
class StructuredPCA(_Synthesis):
    """`SparsePCA` whose components are rectangles, or convex shapes, on a grid.

    The penalty is (Σ ‖d∘component on a half-plane‖₂^exponent)^(1/exponent) over the half-planes of
    `groups.grid` (Jenatton, Obozinski and Bach 2010). A cell's d halves with each step from the
    half-plane's edge.

    Parameters
    ----------
    shape : sequence of one to three ints, default=None
        The grid whose cells are X's columns, row by row. By default, one line.
    supports : {"rectangle", "convex"}, default="rectangle"
        Convex supports have sides at multiples of 45°.
    exponent : float, default=0.5
        From 0.1 to 1, where the penalty is convex and the supports are much larger.
    alpha : float, default=None
        By default 0.45 of the alpha that empties a typical starting component.
    n_nonzero : int, default=None
        Supports are cut down to at most this many cells, and the default alpha is far smaller.

    The other parameters and the attributes are those of `SparsePCA`.
    """

    shape: Sequence[int] | None = None
    supports: str = "rectangle"
    exponent: float = 0.5
    alpha: float | None = None
    tol: float = 1e-6
    random_state: Any = 0

    def _fit(self, data: Samples, count: int, names: Any) -> None:
        cells, max_count = len(data.means), self._max_count()
        shape = [cells] if self.shape is None else self.shape
        if (size := math.prod(integers("shape", shape))) != cells:
            raise ValueError(f"shape={self.shape} has {size} cells, but X has {cells} columns")
        heights, (part, kept) = grid_heights(shape, self.supports), data.varying()
        exponent = real("exponent", self.exponent, 0.1, 1)
        rule = _core.ComponentRule(heights[:, kept], heights.max(axis=1), exponent, max_count)
        components, has_converged = self._synthesize(part, count, rule, 0.01 if max_count else 0.45)
        self._finish(data, widen(components, kept, data), has_converged)
