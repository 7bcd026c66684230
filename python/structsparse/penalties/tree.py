"""The tree-structured norm."""

from collections.abc import Hashable, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._checks import flag, numbers
from .._typing import Floats, Integers
from .base import Binding, GroupReport, Layout
from .cached import CachedNorm
from .membership import resolve, resolve_alone
from .norm_option import NormOption, is_linf


class Tree(NormOption, CachedNorm):
    """Σ over the nodes of a forest of c·‖w on the node and its descendants‖.

    A node's variables can be non-zero only if its ancestors' may be.

    Parameters
    ----------
    parents : array of shape (n_nodes,)
        Each node's parent, or −1 at a root. Nodes may be in any order.
    norm : {"l2", "linf"}, default="l2"
    weights : array of shape (n_nodes,), default=None
        All 1 by default. `inf` excludes a subtree.
    positive : bool, default=False
        Forbid negative coefficients.
    nodes : array of shape (n_features,), default=None
        The node of each feature, so that a node may have several or none. By default feature j is
        node j.
    names : sequence of length n_nodes, default=None
        What `selected_groups_` calls the nodes. By default their numbers.
    across_targets : bool, default=False
        With many classes, a node holds its features' coefficients for all of them.
    """

    def __init__(
        self,
        parents: ArrayLike,
        norm: str = "l2",
        weights: ArrayLike | None = None,
        positive: bool = False,
        nodes: ArrayLike | None = None,
        names: Sequence[Hashable] | None = None,
        across_targets: bool = False,
    ) -> None:
        self.parents = parents
        self.norm = norm
        self.weights = weights
        self.positive = positive
        self.nodes = nodes
        self.names = names
        self.across_targets = across_targets

    @classmethod
    def from_groups(
        cls,
        groups: Any,
        norm: str = "l2",
        weights: Any = None,
        positive: bool = False,
        *,
        feature_names: Sequence[str] | None = None,
        across_targets: bool = False,
    ) -> "Tree":
        """The tree whose subtrees are the given groups, any two of which are nested or disjoint.

        `groups` and `weights` are as for `Group`, and every feature must be in a group. Groups that
        name their members need X's `feature_names`.
        """
        if feature_names is None:
            membership, size = resolve_alone(groups)
        else:
            size = len(feature_names)
            membership = resolve(groups, Layout(size, 1, np.array(feature_names, object)))
        sizes = membership.sizes()
        members = np.split(membership.column, sizes.cumsum()[:-1])
        parents = np.empty(len(sizes), np.intp)
        covered = np.unique(membership.column)
        if len(covered) < size:
            first = np.count_nonzero(covered == np.arange(len(covered)))
            raise ValueError(
                f"{size - len(covered)} features are in no group, such as number {first}"
            )
        nodes = np.full(size, -1)
        for node in np.argsort(-sizes, kind="stable").tolist():
            owners = nodes[members[node]]
            if owners.min() != owners.max():
                other = min(set(owners.tolist()) - {-1}, key=lambda owner: sizes[owner])
                raise ValueError(
                    f"The groups {membership.names[node]!r} and {membership.names[other]!r} "
                    "overlap but are not nested, so they form no tree. Use OverlappingGroup."
                )
            parents[node], nodes[members[node]] = owners[0], node
        node_weights = membership.per_group(weights, np.ones(len(sizes)))
        names = membership.names if membership.is_named else None
        return cls(parents, norm, node_weights, positive, nodes, names, across_targets)

    def _size(self) -> int:
        return np.size(self.parents if self.nodes is None else self.nodes)

    def _build(self, size: int, copies: int = 1) -> _core.Tree:
        parents = _indices("parents", self.parents)
        nodes = np.arange(len(parents)) if self.nodes is None else _indices("nodes", self.nodes)
        if len(nodes) != size:
            raise ValueError(f"The tree has {len(nodes)} features, but the data have {size}")
        weights = (
            np.ones(len(parents)) if self.weights is None else numbers("weights", self.weights)
        )
        return _core.Tree(
            parents, weights, np.tile(nodes, copies), is_linf(self), flag("positive", self.positive)
        )

    def _bind(self, layout: Layout) -> Binding:
        whole = self._build(layout.n_features, layout.outputs)
        count = np.size(self.parents)
        names = range(count) if self.names is None else self.names
        if not isinstance(names, Sized) or len(names) != count:
            raise ValueError(f"names must have one entry for each of the {count} nodes")

        def strengths(values: Floats) -> Floats:
            return whole.subtree_norms(values.ravel())

        native: _core.Penalty = whole
        if not flag("across_targets", self.across_targets) and layout.outputs > 1:
            native = self._build(layout.n_features).repeat(layout.n_features, layout.outputs)
        return Binding(native, groups=GroupReport(list(names), strengths))


def _indices(name: str, values: ArrayLike) -> Integers:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be a non-empty 1-D array of integers")
    return array.astype(np.intp, copy=False)
