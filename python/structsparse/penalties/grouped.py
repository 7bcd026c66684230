"""Penalties on groups: disjoint, overlapping and latent."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._checks import finite_numbers, flag, numbers, real
from .._limits import check_scale, check_shape
from .._typing import Floats, Integers
from .base import Binding, GroupReport, Layout
from .cached import CachedNorm
from .membership import Membership, cover, resolve, resolve_alone
from .norm_option import NormOption, is_linf
from .structure import Structure


class _Grouped(CachedNorm):
    groups: Any
    weights: Any
    ungrouped: str | None
    across_targets: bool

    def _structure(self, layout: Layout) -> Structure:
        """Of one output's coefficients."""
        check_shape("the coefficients", (layout.outputs, layout.n_features))
        membership, free = cover(resolve(self.groups, layout), self.ungrouped, layout)
        is_free = np.zeros(layout.n_features, bool)
        is_free[free] = True
        sizes = membership.sizes() * (
            layout.outputs if flag("across_targets", self.across_targets) else 1
        )
        default = np.ones(len(sizes)) if is_linf(self) else np.sqrt(sizes)
        return Structure(
            membership,
            membership.per_group(self.weights, default),
            is_free,
            self._member_weights(membership),
        )

    def _size(self) -> int:
        return resolve_alone(self.groups)[1]

    def _member_weights(self, membership: Membership) -> Floats:
        return np.empty(0)

    @abstractmethod
    def _on(self, structure: Structure) -> _core.Penalty:
        """The core's penalty on the structure's variables."""

    def _build(self, size: int) -> Any:
        return self._on(self._structure(Layout(size)))

    def _for_outputs(self, structure: Structure, outputs: int) -> _core.Penalty:
        if self.across_targets:
            return self._on(structure.across(outputs))
        return self._on(structure).repeat(len(structure.is_free), outputs)

    def _bind(self, layout: Layout) -> Binding:
        structure = self._structure(layout)
        report = _report(structure.membership, structure.membership.column, is_linf(self))
        return Binding(self._for_outputs(structure, layout.outputs), groups=report)


def _report(membership: Membership, variables: Integers, takes_largest: bool) -> GroupReport:
    """`variables` holds the variable of each membership, or −1 if it has none."""

    def strengths(values: Floats) -> Floats:
        own = np.abs(values[:, variables]) * (variables >= 0)
        starts = np.r_[0, membership.sizes().cumsum()[:-1]]
        combine = np.maximum if takes_largest else np.hypot
        return np.asarray(combine.reduceat(combine.reduce(own, axis=0), starts))

    return GroupReport(membership.names, strengths, membership.n_unmeasured)


class Group(NormOption, _Grouped):
    """The group lasso: (1 − ρ)·Σ c_g·‖w_g‖ + ρ·‖w‖₁ over disjoint groups.

    Parameters
    ----------
    groups : labels, list or dict
        One label for each feature; a list of groups; or a dict from a group's name to the group.
        A group lists column positions, or the names of a DataFrame's columns. Names that X lacks
        are skipped, and a name on several columns takes them all.
    norm : {"l2", "linf"}, default="l2"
    weights : dict or sequence, default=None
        The c_g: a dict for labelled or named groups. By default √size for "l2" and 1 for "linf".
        0 leaves a group unpenalised and `inf` excludes it.
    l1_ratio : float, default=0
        ρ. Above 0 it gives the sparse-group lasso, with zeros inside the chosen groups.
    ungrouped : {"drop", "singleton", "free"}, default=None
        Features in no group are left out, get a group each, or go unpenalised. By default they are
        an error.
    across_targets : bool, default=False
        With many classes, a group holds its features' coefficients for all of them.
    """

    def __init__(
        self,
        groups: Any,
        norm: str = "l2",
        weights: Any = None,
        l1_ratio: float = 0.0,
        ungrouped: str | None = None,
        across_targets: bool = False,
    ) -> None:
        self.groups = groups
        self.norm = norm
        self.weights = weights
        self.l1_ratio = l1_ratio
        self.ungrouped = ungrouped
        self.across_targets = across_targets

    def _structure(self, layout: Layout) -> Structure:
        structure = super()._structure(layout)
        membership = structure.membership
        for column in np.flatnonzero(np.bincount(membership.column) > 1)[:1]:
            first, second = membership.group[membership.column == column][:2].tolist()
            raise ValueError(
                f"The groups {membership.names[first]!r} and {membership.names[second]!r} overlap, "
                "which Group does not allow. Use LatentGroup to select a union of groups, or "
                "OverlappingGroup to set a union of groups to zero."
            )
        return structure

    def _on(self, structure: Structure) -> _core.Penalty:
        ratio = real("l1_ratio", self.l1_ratio, 0, 1)
        return _core.Group(structure.for_sum_of_norms(ratio > 0), is_linf(self), ratio)


class OverlappingGroup(NormOption, _Grouped):
    """Σ c_g·‖d_g∘w_g‖ over groups that may overlap. The zeros of a fit are a union of groups.

    Parameters
    ----------
    member_weights : list or dict of sequences, default=None
        The d_g, positive and shaped like `groups`, which must then list distinct positions.

    The other parameters are those of `Group`.
    """

    def __init__(
        self,
        groups: Any,
        norm: str = "l2",
        weights: Any = None,
        member_weights: Any = None,
        ungrouped: str | None = None,
        across_targets: bool = False,
    ) -> None:
        self.groups = groups
        self.norm = norm
        self.weights = weights
        self.member_weights = member_weights
        self.ungrouped = ungrouped
        self.across_targets = across_targets

    def _member_weights(self, membership: Membership) -> Floats:
        if self.member_weights is None:
            return np.empty(0)
        given = self.member_weights
        if not hasattr(given, "__len__"):
            raise TypeError(f"member_weights must be a list or dict of sequences, not {given!r}")
        by_name = dict(given) if hasattr(given, "keys") else dict(enumerate(given))
        if not set(by_name) <= set(membership.names):
            raise ValueError("member_weights must have the names, or the length, of groups")
        parts = []
        for name, size in zip(membership.names, membership.sizes().tolist(), strict=True):
            parts.append(finite_numbers("member_weights", by_name.get(name, np.ones(size))))
            if parts[-1].shape != (size,) or parts[-1].min() <= 0:
                raise ValueError(
                    f"member_weights must give {size} positive numbers for the group {name!r}"
                )
        check_scale("member_weights", joined := np.concatenate(parts))
        return joined

    def _on(self, structure: Structure) -> _core.Penalty:
        return _core.OverlappingGroup(structure.for_sum_of_norms(), is_linf(self))


@dataclass(eq=False, repr=False)
class LatentGroup(_Grouped):
    """The least Σ c_g·‖v_g‖₂ with Σ v_g = w and each v_g inside its group.

    The support of a fit is a union of groups, such as pathways or the edges of a graph. The
    parameters are those of `Group`.
    """

    groups: Any
    weights: Any = None
    ungrouped: str | None = None
    across_targets: bool = False

    def decompose(self, w: ArrayLike) -> list[Floats]:
        """The v_g: for each group, an array with one entry for each of its members."""
        w = numbers("w", w)
        found = self._native(w).decompose(w)
        structure = self._structure(Layout(len(w)))
        kept, carriers = _roles_of_memberships(structure)
        parts = np.zeros(len(kept))
        parts[kept] = found
        parts[carriers] = w[structure.membership.column[carriers]]
        return np.split(parts, structure.membership.sizes().cumsum()[:-1])

    def _build(self, size: int) -> Any:
        return self._operator(Layout(size))

    def _operator(self, layout: Layout) -> Any:
        structure = self._structure(layout)
        is_free = structure.is_free | structure.variables_with_weight(0)
        return _core.LatentGroup(structure.native(_roles_of_memberships(structure)[0], is_free))

    def _on(self, structure: Structure) -> _core.Penalty:
        return _core.Group(structure.for_sum_of_norms(), False, 0.0)

    def _bind(self, layout: Layout) -> Binding:
        """Each membership is a variable of its own, on a column that it shares."""
        structure = self._structure(layout)
        membership = structure.membership
        is_used, carriers = _roles_of_memberships(structure)
        is_used[carriers] = True
        features = np.r_[membership.column[is_used], np.flatnonzero(structure.is_free)]
        if features.size == 0:
            raise ValueError("weights excludes every group")
        variables = np.arange(np.count_nonzero(is_used))
        lifted = replace(
            structure,
            membership=replace(membership, group=membership.group[is_used], column=variables),
            is_free=np.arange(len(features)) >= len(variables),
        )
        report = _report(membership, np.where(is_used, is_used.cumsum() - 1, -1), False)
        return Binding(self._for_outputs(lifted, layout.outputs), features, report)


def _roles_of_memberships(structure: Structure) -> tuple[NDArray[np.bool_], Integers]:
    """The penalised ones, and for each member of a weightless group, the one that carries it."""
    weights, column = structure.weights[structure.membership.group], structure.membership.column
    weightless = np.flatnonzero(weights == 0)
    carriers = weightless[np.unique(column[weightless], return_index=True)[1]]
    return (weights < np.inf) & ~structure.variables_with_weight(0)[column], carriers
