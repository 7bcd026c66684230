"""A matrix as a grid of blocks, and work on them as trees of calls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._typing import Integers
from .tasks import join_columns, take_rows

#: A block, or a result, that is still to be read or computed: a `Call`, or one of a runner's own.
Node: TypeAlias = Any

#: Results that one task, or the caller, merges.
FAN_IN = 8
#: So many numbers take less time to fetch than a round of tasks that merge them: 8 MB.
FEW_NUMBERS = 2**20
#: The numbers in one block that this package cuts: 128 MB in double precision.
BLOCK_NUMBERS = 2**24


class Call:
    """`function(*inputs, **constants)`, once the inputs, which are nodes, are known."""

    def __init__(self, function: Callable[..., Any], *inputs: Node, **constants: Any) -> None:
        self.function, self.inputs, self.constants = function, inputs, constants


class Runner:
    """Computes nodes one after another in this process. Its own nodes are the blocks themselves."""

    #: Whether the calls run in other processes.
    is_remote = False

    def count_threads(self) -> int:
        """How many calls it runs at once."""
        return 1

    def run(self, nodes: Sequence[Node]) -> list[Any]:
        return [
            node.function(*self.run(node.inputs), **node.constants)
            if isinstance(node, Call)
            else node
            for node in nodes
        ]

    def hold(self, nodes: Sequence[Node], *, even_here: bool = False) -> list[Node]:
        """Nodes with the same values, which are kept for reuse if other processes can keep them."""
        return self.run(nodes) if even_here else list(nodes)

    def merge(
        self, merge: Callable[..., Any], groups: Sequence[Sequence[Node]], size: int
    ) -> list[Any]:
        """For each group of nodes, the merger of their values, in a fixed order.

        Each value has about `size` numbers. Many large ones are first merged where they are.
        """
        trees, are_few = [], size * sum(map(len, groups)) <= FEW_NUMBERS
        for nodes in groups:
            while len(nodes) > FAN_IN and not are_few:
                nodes = [Call(merge, *nodes[i : i + FAN_IN]) for i in range(0, len(nodes), FAN_IN)]
            trees.append(nodes)
        values = iter(self.run([node for nodes in trees for node in nodes]))
        return [merge(*[next(values) for _ in nodes]) for nodes in trees]


def add(*terms: Any) -> Any:
    return reduce(np.add, terms)


@dataclass(frozen=True)
class Band:
    """The chosen rows, or columns, that lie in one row, or column, of blocks."""

    number: int
    #: Their places among all the chosen ones.
    places: slice
    #: Their positions in the block, or None if they are all of it.
    own: Integers | None


@dataclass(frozen=True)
class Grid:
    runner: Runner
    #: By row and column. Each has rows and columns.
    blocks: Sequence[Sequence[Node]]
    row_starts: Integers
    column_starts: Integers

    @classmethod
    def of_array(cls, X: NDArray[Any]) -> "Grid":
        """Views of bands of rows."""
        height = max(BLOCK_NUMBERS // X.shape[1], 1024)
        starts = np.r_[0 : len(X) : height, len(X)]
        blocks = [[X[first:last]] for first, last in pairwise(starts)]
        return cls(Runner(), blocks, starts, np.array([0, X.shape[1]]))

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.row_starts[-1]), int(self.column_starts[-1])

    @property
    def tallest(self) -> int:
        return int(np.diff(self.row_starts).max())

    @property
    def widest(self) -> int:
        return int(np.diff(self.column_starts).max())

    def row_bands(self, rows: Integers | None = None, most: int | None = None) -> Iterator[Band]:
        """Of increasing rows, or of all. Longer bands than `most` are cut."""
        edges = self.row_starts if rows is None else np.searchsorted(rows, self.row_starts)
        for number, (first, last) in enumerate(pairwise(edges.tolist())):
            start, stop = self.row_starts[number : number + 2]
            for top in range(first, last, most or self.shape[0]):
                places = slice(top, min(top + (most or last), last))
                own = None
                if places.stop - top < stop - start:
                    own = (np.r_[places] if rows is None else rows[places]) - start
                yield Band(number, places, own)

    def whole_rows(self, rows: Integers | None) -> Iterator[tuple[Band, Node, Integers | None]]:
        """Bands, each with a block that has all the columns, and its own rows in that block."""
        is_split = len(self.column_starts) > 2
        for band in self.row_bands(
            rows, max(BLOCK_NUMBERS // self.shape[1], 1) if is_split else None
        ):
            if is_split:
                yield band, self.take(band.number, band.own), None
            else:
                yield band, self.blocks[band.number][0], band.own

    def take(self, number: int, rows: Integers | None) -> Call:
        """Some of the rows of one row of blocks, or all, as one block."""
        pieces = [Call(take_rows, block, rows=rows) for block in self.blocks[number]]
        return pieces[0] if len(pieces) == 1 else Call(join_columns, *pieces)

    def hold(self) -> "Grid":
        """The same grid, with its blocks kept at hand."""
        held = iter(self.runner.hold([node for row in self.blocks for node in row], even_here=True))
        return replace(self, blocks=[[next(held) for _ in row] for row in self.blocks])

    def column_slices(self) -> list[slice]:
        return [slice(first, last) for first, last in pairwise(self.column_starts.tolist())]
