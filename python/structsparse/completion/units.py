"""Bringing the columns of a table to one scale."""

from dataclasses import dataclass, replace

import numpy as np

from .._typing import Floats, Integers
from .cells import Cells

#: Columns with fewer cells say too little about their units.
LEAST_CELLS = 8


@dataclass(frozen=True)
class Units:
    """The model is of (x − centers)/scales."""

    centers: Floats
    scales: Floats

    @classmethod
    def choose(cls, cells: Cells, standardize: bool | None) -> "Units":
        """With None, the columns are standardised only if they are plainly in different units."""
        size = len(cells.column_ids)
        if standardize is False or cells.values.size == 0:
            return cls(np.zeros(size), np.ones(size))
        counts = np.bincount(cells.columns, minlength=size)
        means = np.bincount(cells.columns, cells.values, size) / counts.clip(1)
        spreads = np.sqrt(
            np.bincount(cells.columns, (cells.values - means[cells.columns]) ** 2, size)
            / counts.clip(1)
        )
        spreads[spreads <= 1e-14 * np.abs(means)] = 0
        is_telling = (counts >= LEAST_CELLS) & (spreads > 0)
        if standardize is None and not _are_mixed(means[is_telling], spreads[is_telling]):
            return cls.choose(cells, False)
        return cls(np.where(counts > 0, means, np.median(means[counts > 0])), spreads)

    @property
    def are_plain(self) -> bool:
        return not self.centers.any() and bool((self.scales == 1).all())

    def remove(self, cells: Cells) -> Cells:
        if self.are_plain:
            return cells
        divisors = np.where(self.scales > 0, self.scales, np.inf)
        return replace(
            cells, values=(cells.values - self.centers[cells.columns]) / divisors[cells.columns]
        )

    def restore(self, values: Floats, columns: Integers) -> Floats:
        """A column of −1 is unknown."""
        if self.are_plain:
            return values
        return np.where(
            columns >= 0,
            self.centers[columns] + self.scales[columns] * values,
            np.median(self.centers),
        )


def _are_mixed(means: Floats, spreads: Floats) -> bool:
    """The columns of a random matrix of rank one, or of ratings, stay well inside these ratios."""
    if spreads.size < 2:
        return False
    low, middle = np.quantile(spreads, [0.1, 0.5], method="lower")
    return bool(
        max(spreads.max(), np.abs(means - np.median(means)).max()) > 12 * middle
        or middle > 25 * low
    )
