"""Trees, graphs, lines and grids as groups."""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import is_valid_linkage

from .._checks import finite_numbers, integer, integers, option
from .._limits import MAX_ENTRIES, check_limit
from .._typing import Integers

#: Each window is a Python object, of about 100 bytes.
MAX_GROUPS = 20_000_000


def balanced_tree(branching: Sequence[int]) -> Integers:
    """`parents` for `Tree`, numbered by level: a node at depth i has branching[i] children."""
    if np.ndim(branching) != 1:
        raise TypeError(f"branching must list each depth's children per node, not {branching!r}")
    counts = integers("branching", branching)
    widths = list(itertools.accumulate(counts, lambda a, b: a * b, initial=1))
    check_limit("The nodes that branching gives", sum(widths), MAX_ENTRIES)
    children = np.repeat(np.array(counts, np.intp), widths[:-1])
    return np.concatenate([[-1], np.repeat(np.arange(len(children)), children)])


def from_linkage(linkage: ArrayLike) -> list[Integers]:
    """The clusters in a SciPy linkage of the features, leaves first. For `Tree.from_groups`."""
    merges = finite_numbers("linkage", linkage)
    is_valid_linkage(merges, throw=True, name="linkage")
    pairs, sizes = merges[:, :2].astype(int).tolist(), [1] * (len(merges) + 1)
    for left, right in pairs:  # a linkage's own counts may be wrong
        sizes.append(sizes[left] + sizes[right])
    check_limit("The members of linkage's clusters", sum(sizes), MAX_ENTRIES)
    clusters = list(np.arange(len(merges) + 1)[:, None])
    for left, right in pairs:
        clusters.append(np.sort(np.concatenate([clusters[left], clusters[right]])))
    return clusters


def from_edges(edges: Iterable[Sequence[Hashable]]) -> dict[tuple[Any, Any], list[Any]]:
    """One group for each edge, named by its two ends. With `LatentGroup`, the graph lasso.

    Ends are positions or column names. An edge that is listed again, either way round, counts once.
    """
    if not isinstance(edges, Iterable):
        raise TypeError(f"edges must be a sequence of pairs, not {edges!r}")
    groups: dict[tuple[Any, Any], list[Any]] = {}
    for edge in edges.tolist() if isinstance(edges, np.ndarray) else edges:
        if isinstance(edge, str) or not hasattr(edge, "__len__") or len(edge) != 2:
            raise ValueError(f"edges must hold pairs, not {edge!r}")
        first, second = edge
        if (second, first) not in groups:
            groups[first, second] = list(dict.fromkeys(edge))
    return groups


def windows(n_features: int, width: int, stride: int = 1) -> list[range]:
    """Runs of `width` features that start `stride` apart. The last one ends at the last feature."""
    n_features, width = integer("n_features", n_features), integer("width", width)
    stride = integer("stride", stride)
    if not stride <= width <= n_features:
        raise ValueError("windows need stride ≤ width ≤ n_features, to cover every feature")
    count = -((width - n_features) // stride) + 1
    check_limit("The windows over n_features", count, MAX_GROUPS)
    check_limit("The members of the windows", count * width, MAX_ENTRIES)
    starts = [*range(0, n_features - width, stride), n_features - width]
    return [range(start, start + width) for start in starts]


def grid(shape: Sequence[int], supports: str = "rectangle") -> list[Integers]:
    """The half-planes of a grid whose cells are the features, row by row.

    With `OverlappingGroup` the zeros are a union of half-planes, so what remains is a rectangle, or
    for "convex", a polygon whose sides run at multiples of 45°. Grids have one to three axes.
    """
    sides, normals = _directions(shape, supports)
    levels = sum(
        side * int(count) for side, count in zip(sides, np.abs(normals).sum(axis=0), strict=True)
    )
    check_limit("The members of shape's half-planes", math.prod(sides) * levels // 2, MAX_ENTRIES)
    halves: dict[bytes, Integers] = {}
    for heights in grid_heights(shape, supports):
        for level in range(heights.max()):
            half = np.flatnonzero(heights <= level)
            halves.setdefault(half.tobytes(), half)
    return list(halves.values()) or [np.zeros(1, np.intp)]


def grid_heights(shape: Sequence[int], supports: str) -> Integers:
    """For each direction, each cell's height from 0. A half-plane is the cells up to a level."""
    sides, normals = _directions(shape, supports)
    heights = normals @ np.indices(sides).reshape(len(sides), -1)
    return np.asarray(heights - heights.min(axis=1, keepdims=True))


def _directions(shape: Sequence[int], supports: str) -> tuple[list[int], Integers]:
    sides = integers("shape", shape)
    if not 1 <= len(sides) <= 3:
        raise ValueError(f"shape must have one to three axes, not {len(sides)}")
    is_convex = option("supports", supports, ("rectangle", "convex")) == "convex"
    normals = [
        normal
        for normal in itertools.product((-1, 0, 1), repeat=len(sides))
        if np.count_nonzero(normal) == 1 or (is_convex and any(normal))
    ]
    return sides, np.array(normals)
