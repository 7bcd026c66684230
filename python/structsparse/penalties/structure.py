"""Weighted groups, in the form that the core takes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._typing import Floats
from .membership import Membership


@dataclass(frozen=True)
class Structure:
    """Weighted groups of variables, and the variables outside them that are free."""

    membership: Membership
    weights: Floats
    is_free: NDArray[np.bool_]
    member_weights: Floats

    def variables_with_weight(self, weight: float) -> NDArray[np.bool_]:
        chosen = np.zeros_like(self.is_free)
        chosen[self.membership.column[self.weights[self.membership.group] == weight]] = True
        return chosen

    def native(self, kept: NDArray[np.bool_], is_free: NDArray[np.bool_]) -> _core.Groups:
        """With only the `kept` memberships. A variable left with none is free or excluded."""
        sizes = np.bincount(self.membership.group[kept], minlength=len(self.weights))
        return _core.Groups(
            np.r_[0, sizes.cumsum()],
            self.membership.column[kept],
            np.where(sizes > 0, self.weights, 1.0),
            self.member_weights[kept] if self.member_weights.size else self.member_weights,
            is_free,
        )

    def for_sum_of_norms(self, keeps_weightless: bool = False) -> _core.Groups:
        is_excluded = self.variables_with_weight(np.inf)
        kept = ~is_excluded[self.membership.column]
        if not keeps_weightless:
            kept &= self.weights[self.membership.group] > 0
        return self.native(kept, (self.is_free | self.variables_with_weight(0)) & ~is_excluded)

    def across(self, outputs: int) -> "Structure":
        """Each group with its members in every output."""
        order = np.argsort(np.tile(self.membership.group, outputs), kind="stable")
        columns = self.membership.column + len(self.is_free) * np.arange(outputs)[:, None]
        group = np.tile(self.membership.group, outputs)[order]
        member_weights = np.tile(self.member_weights, outputs)
        return Structure(
            replace(self.membership, group=group, column=columns.ravel()[order]),
            self.weights,
            np.tile(self.is_free, outputs),
            member_weights[order] if member_weights.size else member_weights,
        )
