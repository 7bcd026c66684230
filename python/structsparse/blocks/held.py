"""A working set's columns that stay with the workers. Sums and Gram matrices travel instead."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._matrix import AS_IT_IS, is_sparse, make_storage
from .._typing import Floats, Integers, Reading
from .grid import BLOCK_NUMBERS, Band, Call, Node, add
from .tasks import join_columns

if TYPE_CHECKING:
    from .matrix import BlockedMatrix

#: The numbers of a dense slab that are weighted at once, while they are in cache.
PANEL_NUMBERS = 2**19
#: Past this many slabs, all the columns are cut afresh.
MOST_SLABS = 8

#: Some columns, each with the number of its weights, or −1 for none.
Side = tuple[Integers, Integers]


class HeldColumns:
    """Each band of rows holds slabs of standardised columns: one for each time that the set grew.

    Vectors are the rows of their arrays, and slots count the chosen columns.
    """

    def __init__(self, matrix: "BlockedMatrix", reading: Reading) -> None:
        self._matrix, self._reading, self._runner = matrix, reading, matrix.grid.runner
        self._bands: list[Band] = []
        self._slabs: list[list[Node]] = []
        #: The feature in each column of the slabs, and the column in each slot.
        self._features = self._columns = np.empty(0, np.intp)

    def choose(self, features: Integers) -> None:
        missing = np.setdiff1d(features, self._features)
        is_worn = self._slabs and (
            len(self._slabs[0]) == MOST_SLABS or len(self._features) > 2 * len(features)
        )
        if missing.size and (is_worn or not self._slabs or not self._runner.is_remote):
            missing = np.sort(features)
            self._start(missing)
        if missing.size:
            calls = [
                Call(join_columns, *(call for _, call in pieces)) if pieces[1:] else pieces[0][1]
                for band in self._bands
                if (pieces := list(self._matrix.pieces(self._reading, missing, band)))
            ]
            for slabs, node in zip(self._slabs, self._runner.hold(calls), strict=True):
                slabs.append(node)
            self._features = np.r_[self._features, missing]
        order = np.argsort(self._features)
        self._columns = order[np.searchsorted(self._features, features, sorter=order)]

    def _start(self, features: Integers) -> None:
        counts, grid = self._matrix.counts, self._matrix.grid
        width = counts[features].sum() / grid.shape[0] if counts.size else len(features)
        self._bands = list(grid.row_bands(self._reading[0], int(BLOCK_NUMBERS / max(width, 1)) + 1))
        self._slabs, self._features = [[] for _ in self._bands], features[:0]

    def multiply(self, factors: Floats) -> Floats:
        spread = np.zeros((len(factors), len(self._features)))
        spread[:, self._columns] = factors
        calls = [Call(_multiply, *slabs, factors=spread) for slabs in self._slabs]
        return np.concatenate(self._runner.run(calls), axis=1)

    def correlate(self, vectors: Floats) -> Floats:
        return self._sum(_correlate, vectors, len(vectors) * len(self._features))[:, self._columns]

    def sums(self, slots: Integers, weights: Floats) -> Floats:
        """Σ weights·x and Σ weights·x²."""
        return self._sum(_sums, weights[None], 2 * len(self._features))[:, self._columns[slots]]

    def products(self, left: Side, right: Side, weights: list[Floats]) -> Floats:
        left, right = ((self._columns[slots], numbers) for slots, numbers in (left, right))
        vectors = np.array(weights).reshape(len(weights), self._bands[-1].places.stop)
        return self._sum(_products, vectors, len(left[0]) * len(right[0]), left=left, right=right)

    def _sum(
        self, function: Callable[..., Floats], vectors: Floats, size: int, **others: Any
    ) -> Floats:
        calls = [
            Call(function, *slabs, vectors=np.ascontiguousarray(vectors[:, band.places]), **others)
            for band, slabs in zip(self._bands, self._slabs, strict=True)
        ]
        return np.asarray(self._runner.merge(add, [calls], size)[0])


def _multiply(*slabs: Any, factors: Floats) -> Floats:
    parts = np.split(factors, np.cumsum([slab.shape[1] for slab in slabs[:-1]], dtype=int), axis=1)
    products = (
        make_storage(x).multiply(own, AS_IT_IS) for x, own in zip(slabs, parts, strict=True)
    )
    return np.asarray(add(*products))


def _correlate(*slabs: Any, vectors: Floats) -> Floats:
    return np.hstack([make_storage(slab).correlate(vectors, AS_IT_IS) for slab in slabs])


def _sums(*slabs: Any, vectors: Floats) -> Floats:
    [weights], total = vectors, vectors.sum()
    means, variances, _ = np.hstack([make_storage(x).moments(None, weights / total) for x in slabs])
    return np.asarray(total * np.array([means, variances + means**2]))


def _products(*slabs: Any, vectors: Floats, left: Side, right: Side) -> Floats:
    height, width = slabs[0].shape[0], sum(slab.shape[1] for slab in slabs)
    factors = np.r_[vectors, np.ones((1, height))]
    if is_sparse(slabs[0]):
        columns = join_columns(*slabs)
        first, second = (_weighted_entries(columns, side, factors) for side in (left, right))
        return np.asarray((first.T @ second).toarray())
    is_square = np.array_equal(left[0], right[0]) and np.ptp(left[1]) == np.ptp(right[1]) == 0
    total = np.zeros((len(left[0]), len(right[0])))
    step = max(PANEL_NUMBERS // width, 4 * width)
    for top in range(0, height, step):
        panels, own = [slab.T[:, top : top + step] for slab in slabs], factors[:, top : top + step]
        if is_square:  # half the arithmetic. Curvatures are never negative
            weights = own[left[1][0]] * own[right[1][0]]
            total += make_storage(_lines(panels, left[0]).T).gram(AS_IT_IS, weights, own[:0])
            continue
        first = _weighted_lines(panels, left, own)
        if (right[1] < 0).all() and 2 * len(right[0]) > width:
            total += np.hstack([first @ panel.T for panel in panels])[:, right[0]]
        else:
            total += first @ _weighted_lines(panels, right, own).T
    return total


def _lines(panels: list[Floats], columns: Integers) -> Floats:
    """The listed rows of the panels, as if those were stacked."""
    if len(panels) == 1 and np.array_equal(columns, np.arange(len(panels[0]))):
        return panels[0]
    lines, first = np.empty((len(columns), panels[0].shape[1])), 0
    for panel in panels:
        for place in np.flatnonzero((columns >= first) & (columns < first + len(panel))):
            lines[place] = panel[columns[place] - first]
        first += len(panel)
    return lines


def _weighted_lines(panels: list[Floats], side: Side, factors: Floats) -> Floats:
    columns, numbers = side
    return _lines(panels, columns) * factors[numbers if np.ptp(numbers) else numbers[:1]]


def _weighted_entries(columns: Any, side: Side, factors: Floats) -> Any:
    chosen = columns[:, side[0]].tocoo()
    chosen.data = chosen.data * factors[side[1][chosen.col], chosen.row]
    return chosen.tocsc()
