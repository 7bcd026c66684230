"""What all penalties share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from .. import _core
from .._checks import numbers, real
from .._typing import Floats, Integers


@dataclass(frozen=True)
class Layout:
    """The coefficients of a model: `outputs` rows of `n_features`, with names if X has them."""

    n_features: int
    outputs: int = 1
    feature_names: NDArray[Any] | None = None

    def is_keyed_by_name(self, values: Any) -> bool:
        """Whether a dict or Series goes by the columns' names, which may be numbers."""
        if self.feature_names is None or not hasattr(values, "keys"):
            return False
        keys = set(values.keys())
        return any(isinstance(key, str) for key in keys) or keys <= set(self.feature_names)


@dataclass(frozen=True)
class GroupReport:
    """What a fit tells about a penalty's groups."""

    names: Sequence[Hashable]
    #: Each group's norm, from the variables as (outputs, variables).
    strengths: Callable[[Floats], Floats]
    n_unmeasured: int = 0


@dataclass(frozen=True)
class Binding:
    """A penalty made ready for one layout."""

    native: _core.Penalty
    #: The column that each of an output's variables multiplies. Empty if they are the columns.
    features: Integers = field(default_factory=lambda: np.empty(0, np.intp))
    groups: GroupReport | None = None


class Penalty(BaseEstimator, ABC):
    """A convex function Ω of the coefficients. It holds parameters and no fitted state.

    Every method takes one vector, or a 2-D array with one vector per row.
    """

    def __call__(self, w: ArrayLike) -> float | Floats:
        """Ω(w)."""
        w = numbers("w", w)
        return self._native(w).value(w)

    def prox(self, v: ArrayLike, step: float = 1.0) -> Floats:
        """The x that minimises ½‖x − v‖² + step·Ω(x)."""
        v = numbers("v", v)
        return self._native(v).prox(v, real("step", step))

    @abstractmethod
    def _native(self, like: Floats) -> _core.Penalty:
        """Checks the parameters, and builds the core's penalty for vectors shaped like these."""

    def _operator(self, layout: Layout) -> Any:
        """The core's value, prox and dual norm on the features themselves."""
        return self._bind(layout).native

    def _size(self) -> int | None:
        """The length of vector that the parameters fix, if they plainly do."""
        return None

    def _bind(self, layout: Layout) -> Binding:
        """The penalty on each output's row of coefficients."""
        native = self._native(np.empty(layout.n_features))
        return Binding(native.repeat(layout.n_features, layout.outputs))


class Norm(Penalty):
    """A penalty that is a norm, or a function of one."""

    def norm(self, w: ArrayLike) -> float | Floats:
        """The norm of w."""
        return self(w)

    def dual_norm(self, u: ArrayLike) -> float | Floats:
        """The largest uᵀw over the norm's unit ball. Infinite if u pulls on a free coefficient."""
        u = numbers("u", u)
        return self._native(u).dual_norm(u)
