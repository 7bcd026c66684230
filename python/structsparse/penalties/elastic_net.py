"""The lasso and the elastic net."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._checks import flag, numbers, positive, real
from .._typing import Floats
from .base import Binding, Layout, Norm, Penalty


class UnsetRatio(float):
    """An `l1_ratio` that the user did not choose, so that cross-validation may."""


class _Separable(Penalty):
    weights: ArrayLike | None
    positive: bool

    def _ratio(self) -> float:
        return 1.0

    def _native(self, like: Floats) -> _core.Penalty:
        if self.weights is not None:
            return self._bind(Layout(like.shape[-1] if like.ndim else 1)).native
        return _core.ElasticNet(self._ratio(), flag("positive", self.positive))

    def _bind(self, layout: Layout) -> Binding:
        if self.weights is None:
            return Binding(self._native(np.empty(0)))
        weights = feature_weights(self.weights, layout)
        nonnegative = flag("positive", self.positive)
        return Binding(
            _core.ElasticNet(self._ratio(), nonnegative, np.tile(weights, layout.outputs))
        )


def feature_weights(given: Any, layout: Layout) -> Floats:
    weights = numbers("weights", _in_column_order(given, layout))
    if weights.shape != (layout.n_features,):
        raise ValueError(
            f"weights must have one entry for each of the {layout.n_features} features, "
            f"but has shape {weights.shape}"
        )
    if not weights.min() >= 0:
        raise ValueError(f"weights must be non-negative and not NaN, but has {weights.min()}")
    return weights


def _in_column_order(weights: Any, layout: Layout) -> Any:
    """Weights in a dict, or in a Series indexed by name, follow the names of X's columns."""
    if layout.feature_names is None and isinstance(weights, dict):
        raise ValueError("weights names its features, so X must be a DataFrame")
    if layout.feature_names is None or not layout.is_keyed_by_name(weights):
        return weights
    unknown = set(weights.keys()).difference(layout.feature_names)
    if unknown:
        raise ValueError(f"weights names columns that X lacks: {sorted(map(str, unknown))[:5]}")
    return [weights.get(name, 1.0) for name in layout.feature_names]


@dataclass(eq=False, repr=False)
class L1(_Separable, Norm):
    """The lasso: Σ cⱼ·|wⱼ|.

    Parameters
    ----------
    weights : array of shape (n_features,) or dict, default=None
        The cⱼ, all 1 by default. 0 leaves a feature unpenalised and `inf` excludes it. With a
        DataFrame, a dict or Series gives weights by column name, and other columns get 1.
    positive : bool, default=False
        Forbid negative coefficients.
    """

    weights: ArrayLike | None = None
    positive: bool = False


@dataclass(eq=False, repr=False)
class ElasticNet(_Separable):
    """The elastic net: Σ cⱼ·(ρ·|wⱼ| + (1 − ρ)/2·wⱼ²).

    Parameters
    ----------
    l1_ratio : float, default=0.5
        ρ, from 0 (ridge) to 1 (lasso). The two terms have different units, so no one value suits
        all data. If it is left out, cross-validation searches values that suit the data's scale.
    weights, positive
        As for `L1`.
    """

    l1_ratio: float = UnsetRatio(0.5)
    weights: ArrayLike | None = None
    positive: bool = False

    def _ratio(self) -> float:
        return real("l1_ratio", self.l1_ratio, 0, 1)


def elastic_net_norm(w: ArrayLike, k: float) -> float | Floats:
    """E(w) = max(‖w‖₂, ‖w‖₁/√k), which brackets the k-support norm N: E ≤ N < √2·E."""
    return _core.elastic_net_norm(numbers("w", w), positive("k", k))


def check_penalty(penalty: object) -> Penalty:
    if penalty is None:
        return L1()
    if not isinstance(penalty, Penalty):
        raise TypeError(
            "penalty must be an instance such as L1(), KSupport(5) or LatentGroup(groups), "
            f"not {penalty!r:.80}"
        )
    return penalty


def is_plain_l1(penalty: Penalty) -> bool:
    """Whether it is the default penalty: `L1` with no weights and no sign constraint."""
    return type(penalty) is L1 and penalty.weights is None and not penalty.positive
