"""Penalties on the whole matrix of coefficients, of shape (targets, features)."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._checks import flag, integer, numbers, real
from .._limits import check_memory
from .._typing import Floats
from .base import Binding, GroupReport, Layout, Norm
from .cached import cached
from .elastic_net import feature_weights
from .norm_option import NormOption, is_linf


class MatrixNorm(Norm):
    """Its methods take one matrix. A vector is a matrix with one target."""

    @abstractmethod
    def _on(self, layout: Layout) -> _core.Penalty:
        """The core's penalty on the flattened matrix."""

    def _native(self, like: Floats) -> _core.Penalty:
        if like.ndim not in (1, 2) or like.size == 0:
            raise ValueError(
                f"Expected a matrix with rows and columns, but got the dimensions {like.shape}"
            )
        return cached(self, self._build, like.shape[-1], like.size // like.shape[-1])

    def _build(self, n_features: int, outputs: int) -> _core.Penalty:
        check_memory("the matrix and its copies", 3, n_features, outputs)
        return self._on(Layout(n_features, outputs))

    def __call__(self, w: ArrayLike) -> float | Floats:
        w = numbers("w", w)
        return self._native(w).value(w.ravel())

    def prox(self, v: ArrayLike, step: float = 1.0) -> Floats:
        """The matrix x that minimises ½‖x − v‖² + step·Ω(x)."""
        v = numbers("v", v)
        return self._native(v).prox(v.ravel(), real("step", step)).reshape(v.shape)

    def dual_norm(self, u: ArrayLike) -> float | Floats:
        """The largest Σ u∘w over the norm's unit ball."""
        u = numbers("u", u)
        return self._native(u).dual_norm(u.ravel())

    def _bind(self, layout: Layout) -> Binding:
        return Binding(self._on(layout))


class MultiTask(NormOption, MatrixNorm):
    """Σ over the features of c·‖the feature's coefficients for all targets‖.

    A feature is used by all the targets, classes or tasks, or by none.

    Parameters
    ----------
    norm : {"l2", "linf"}, default="l2"
    weights : array or dict, default=None
        The c, as for `L1`.
    """

    def __init__(self, norm: str = "l2", weights: Any = None) -> None:
        self.norm = norm
        self.weights = weights

    def _on(self, layout: Layout) -> _core.Penalty:
        d, outputs = layout.n_features, layout.outputs
        weights = np.ones(d) if self.weights is None else feature_weights(self.weights, layout)
        penalized = np.flatnonzero((weights != 0) & (weights != np.inf))
        groups = _core.Groups(
            outputs * np.arange(len(penalized) + 1),
            (penalized[:, None] + d * np.arange(outputs)).ravel(),
            weights[penalized],
            np.empty(0),
            np.tile(weights == 0, outputs),
        )
        return _core.Group(groups, is_linf(self), 0.0)

    def _bind(self, layout: Layout) -> Binding:
        names = (
            range(layout.n_features)
            if layout.feature_names is None
            else layout.feature_names.tolist()
        )
        combine = np.maximum if is_linf(self) else np.hypot
        report = GroupReport(
            names, lambda values: np.asarray(combine.reduce(np.abs(values), axis=0))
        )
        return Binding(self._on(layout), groups=report)


class TraceNorm(MatrixNorm):
    """The sum of the singular values, which favours a low rank."""

    def _on(self, layout: Layout) -> _core.Penalty:
        return _core.Spectral(_core.ElasticNet(1.0, False), layout.outputs, layout.n_features)


@dataclass(eq=False, repr=False)
class SpectralKSupport(MatrixNorm):
    """`KSupport(k, squared)` of the singular values.

    The unit ball of its norm is the convex hull of the matrices of rank k and Frobenius norm 1.
    """

    k: int = 2
    squared: bool = True

    def norm(self, w: ArrayLike) -> float | Floats:
        """The k-support norm of the singular values."""
        return SpectralKSupport(self.k, False)(w)

    def _on(self, layout: Layout) -> _core.Penalty:
        inner = _core.KSupport(integer("k", self.k), flag("squared", self.squared), False)
        return _core.Spectral(inner, layout.outputs, layout.n_features)
