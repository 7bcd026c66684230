"""The shape of a penalty."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._typing import Floats
from ..penalties import Penalty
from ._axes import axes_or_new

#: Where a ball is unbounded, it is cut off here.
LARGEST_RADIUS = 4.0


def unit_ball(
    penalty: Penalty | Callable[[Floats], Any],
    ax: Axes | None = None,
    *,
    dimension: int | None = None,
    **style: Any,
) -> Axes:
    """Draws the w whose norm, or for a penalty that is not a norm, whose value is at most 1.

    Parameters
    ----------
    penalty : Penalty or callable
        A function gets one vector per row, and returns one value for each.
    dimension : {2, 3}, default=None
        By default that of `ax`, or 3: in the plane the k-support norm is only ever ℓ1 or ℓ2.
    **style
        Passed to Matplotlib's `fill` or `plot_surface`.
    """
    if not callable(penalty):
        raise TypeError(f"penalty must be a penalty or a function, not {penalty!r}")
    of_axes = None if ax is None else 3 if ax.name == "3d" else 2
    dimension = dimension or of_axes or 3
    if dimension not in (2, 3) or of_axes not in (None, dimension):
        raise ValueError(f"dimension must be 2 or 3, and that of ax, not {dimension}")
    gauge = getattr(penalty, "norm", None)
    gauge = gauge if callable(gauge) else penalty

    if dimension == 2:
        angles = np.linspace(0, 2 * np.pi, 721)
        outline = _boundary(gauge, np.stack([np.cos(angles), np.sin(angles)], axis=-1))
        ax = axes_or_new(ax)
        look: dict[str, Any] = {"alpha": 0.4, "edgecolor": "black"}
        ax.fill(*outline.T, **(look | style))
    else:
        turn, tilt = np.meshgrid(np.linspace(0, 2 * np.pi, 161), np.linspace(0, np.pi, 81))
        rays = np.stack(
            [np.cos(turn) * np.sin(tilt), np.sin(turn) * np.sin(tilt), np.cos(tilt)], -1
        )
        surface = np.moveaxis(_boundary(gauge, rays), -1, 0)
        space: Any = axes_or_new(ax, projection="3d")
        defaults = {"rstride": 1, "cstride": 1, "linewidth": 0, "antialiased": False, "color": "C9"}
        space.plot_surface(*surface, **(defaults | style))
        space.locator_params(nbins=4)
        space.set_zlabel("w₃")
        ax = space
    ax.set(xlabel="w₁", ylabel="w₂", aspect="equal")
    return ax


def _boundary(gauge: Callable[[Floats], Any], rays: Floats) -> Floats:
    """Where each ray from 0 leaves the ball, by bisection."""
    directions = rays.reshape(-1, rays.shape[-1]).round(15)
    low, high = np.zeros((len(directions), 1)), np.full((len(directions), 1), LARGEST_RADIUS)
    axes = np.eye(directions.shape[1])
    on_axes = np.asarray(gauge(axes))
    if (finite := on_axes[np.isfinite(on_axes) & (on_axes > 0)]).size:
        high /= min(finite.min(), 1)
    for _ in range(40):
        middle = (low + high) / 2
        is_inside = np.asarray(gauge(middle * directions))[:, None] <= 1
        low, high = np.where(is_inside, middle, low), np.where(is_inside, high, middle)
    return np.asarray(low * directions).reshape(rays.shape)
