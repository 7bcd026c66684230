"""The k-support norm."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from .. import _core
from .._checks import flag, integer, numbers, option, real
from .._typing import Floats
from .base import Norm


@dataclass(eq=False, repr=False)
class KSupport(Norm):
    """½N(w)², or N(w), for the k-support norm N.

    N's unit ball is the convex hull of the unit vectors with at most k non-zeros. So k = 1 gives
    the ℓ1 norm and k ≥ n_features the ℓ2 norm. k is not a cap: a fit has k non-zeros or more.

    Parameters
    ----------
    k : int, default=10
    squared : bool, default=True
        Use ½N², as Argyriou, Foygel and Srebro (2012) do. `norm` and `dual_norm` always refer to N.
    method : {"linear", "search"}, default="linear"
        "linear" takes O(d) time. "search" is the paper's sort and O(dk) search, as a cross-check.
    """

    k: int = 10
    squared: bool = True
    method: str = "linear"

    def norm(self, w: ArrayLike) -> float | Floats:
        """N(w)."""
        w = numbers("w", w)
        return self._native(w).norm(w)

    def project(self, v: ArrayLike, radius: float = 1.0) -> Floats:
        """The point nearest to v with N ≤ radius."""
        v = numbers("v", v)
        return self._native(v).project(v, real("radius", radius))

    def _native(self, like: Floats) -> _core.KSupport:
        search = option("method", self.method, ("linear", "search")) == "search"
        return _core.KSupport(integer("k", self.k), flag("squared", self.squared), search)
