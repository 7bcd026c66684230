"""The atoms of a dictionary, and the topics of a tree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from .._checks import finite_numbers
from .._typing import Floats, Integers
from ..dictionary.topics import TopicTree
from ..penalties import Tree
from ._axes import axes_or_new, keep_literal


def atoms(
    model: Any,
    ax: Axes | None = None,
    *,
    shape: tuple[int, ...] | None = None,
    tree: bool | None = None,
) -> Axes:
    """Draws a fitted model's `components_`, or an array's rows, as pictures.

    Each is scaled by itself, with zero in grey, or in black if none is negative. `shape` is that of
    one picture, by default a square that is grey or has three channels. A dictionary with a `Tree`
    penalty is laid out as that tree, unless `tree` is False.
    """
    rows = finite_numbers("model", getattr(model, "components_", model))
    if rows.ndim != 2 or rows.size == 0:
        raise ValueError(
            f"model must be fitted, or be a matrix of atoms, but has shape {rows.shape}"
        )
    pictures = _pictures(rows, shape)
    penalty = getattr(model, "penalty", None)
    has_tree = (
        isinstance(penalty, Tree)
        and penalty.nodes is None
        and np.size(penalty.parents) == len(rows)
    )
    if tree and not has_tree:
        raise ValueError(
            "tree=True needs a model whose penalty is a Tree with one atom at each node"
        )
    ax = axes_or_new(ax)
    if isinstance(penalty, Tree) and has_tree and tree is not False:
        _draw_tree(ax, pictures, np.asarray(penalty.parents))
    else:
        ax.imshow(_mosaic(pictures), interpolation="nearest")
    ax.set_axis_off()
    return ax


def _pictures(rows: Floats, shape: tuple[int, ...] | None) -> Floats:
    """In RGB, from 0 to 1."""
    size = rows.shape[1]
    squares = [(side := round((size / count) ** 0.5), side, count) for count in (1, 3)]
    for option in squares if shape is None else [(*shape, 1)[:3]]:
        if len(option) == 3 and option[2] in (1, 3) and np.prod(option) == size:
            tops = np.abs(rows).max(axis=1, keepdims=True)
            scaled = rows / np.where(tops > 0, tops, 1)
            levels = scaled if rows.min() >= 0 else (1 + scaled) / 2
            return np.broadcast_to(levels.reshape(-1, *option), (len(rows), *option[:2], 3))
    raise ValueError(
        f"Atoms of {size} entries need shape=(height, width) or (height, width, 3) of that size"
    )


def _mosaic(pictures: Floats) -> Floats:
    count, height, width = pictures.shape[:3]
    across = int(np.ceil(np.sqrt(count)))
    down = -(-count // across)
    cells = np.ones((down * across, height + 1, width + 1, 3))
    cells[:count, :height, :width] = pictures
    return (
        cells.reshape(down, across, height + 1, width + 1, 3)
        .swapaxes(1, 2)
        .reshape(down * (height + 1), -1, 3)[:-1, :-1]
    )


def _lay_out(parents: Integers) -> tuple[Floats, Floats]:
    """Each node's depth, and its position along the leaves, which are 1 apart."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents.tolist()):
        children[parent].append(node)
    order, stack = [], children[-1][::-1]
    depths, places = np.zeros(len(parents)), np.zeros(len(parents))
    while stack:
        order.append(node := stack.pop())
        depths[children[node]] = depths[node] + 1
        stack += children[node][::-1]
    leaves = [node for node in order if not children[node]]
    places[leaves] = np.arange(len(leaves))
    for node in reversed(order):
        if children[node]:
            places[node] = places[children[node]].mean()
    return depths, places


def _draw_edges(ax: Axes, points: Floats, parents: Integers) -> None:
    edges = [points[[node, parent]] for node, parent in enumerate(parents.tolist()) if parent >= 0]
    ax.add_collection(LineCollection(edges, colors="0.7", linewidths=0.8, zorder=-1))


def _draw_tree(ax: Axes, pictures: Floats, parents: Integers) -> None:
    """In rings about the root, on which pictures of side 1 do not touch."""
    depths, places = _lay_out(parents)
    depths += np.count_nonzero(parents < 0) > 1
    turn = places.max() + 1
    outer = max(1.35 * turn / (2 * np.pi), 1.7 * depths.max())
    radii, angles = outer * depths / max(depths.max(), 1), 2 * np.pi * places / turn
    points = radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    _draw_edges(ax, points, parents)
    half = np.array(pictures.shape[2:0:-1]) / max(pictures.shape[1:3]) / 2
    for picture, (left, low), (right, high) in zip(
        pictures, points - half, points + half, strict=True
    ):
        ax.imshow(picture, extent=(left, right, low, high), interpolation="nearest")
    ax.set(xlim=(-outer - 1, outer + 1), ylim=(-outer - 1, outer + 1))


def topics(
    model: TopicTree,
    vocabulary: ArrayLike | dict[Any, int] | None = None,
    ax: Axes | None = None,
    *,
    n_words: int = 5,
) -> Axes:
    """Draws the tree from left to right, with each topic's `top_words`."""
    if not isinstance(model, TopicTree):
        raise TypeError(f"model must be a TopicTree, not a {type(model).__name__}")
    words = model.top_words(vocabulary, n_words)
    depths, places = _lay_out(model.parents_)
    if ax is None:
        ax = axes_or_new(None)
        figure: Any = ax.figure
        figure.set_size_inches(
            1 + 2.2 * (depths.max() + 1), 0.5 + 0.16 * (n_words + 1) * (places.max() + 1)
        )
    _draw_edges(ax, np.c_[depths, places], model.parents_)
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": "0.6"}
    for depth, place, own in zip(depths, places, words, strict=True):
        keep_literal(
            ax.text(
                depth,
                place,
                "\n".join(map(str, own)),
                ha="center",
                va="center",
                fontsize="small",
                bbox=box,
            )
        )
    ax.set(xlim=(-0.5, depths.max() + 0.5), ylim=(places.max() + 0.5, -0.5))
    ax.set_axis_off()
    return ax
