"""The coefficients along a path."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .._checks import integer
from ..linear.path import Path
from ._axes import add_legend, axes_or_new, set_alpha_axis


def path(
    path: Path,
    ax: Axes | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    n_labels: int = 10,
) -> Axes:
    """Draws each coefficient that is ever non-zero against alpha.

    The `n_labels` that are largest on average get a colour and a name; the others are grey.
    Names default to the columns of the DataFrame that the path was fitted on.
    """
    if not isinstance(path, Path):
        raise TypeError(f"path must be the result of fit_path, not a {type(path).__name__}")
    outputs = 1 if path.intercepts.ndim == 1 else path.intercepts.shape[1]
    n_features = path.coefs.shape[1] // outputs
    given = path.feature_names if feature_names is None else feature_names
    if given is not None and len(given) != n_features:
        raise ValueError(f"feature_names has {len(given)} names for {n_features} features")
    names = [f"x{j}" for j in range(n_features)] if given is None else [str(name) for name in given]

    order = np.argsort(path.alphas)
    used = np.unique(path.coefs.indices)
    curves = path.coefs[:, used].toarray()[order]
    ranking = np.argsort(-np.abs(curves).mean(axis=0), kind="stable")
    named, unnamed = np.split(ranking, [integer("n_labels", n_labels, 0)])

    ax = axes_or_new(ax)
    ax.plot(path.alphas[order], curves[:, unnamed], color="0.75", linewidth=0.6)
    lines: list[Artist] = list(ax.plot(path.alphas[order], curves[:, named], linewidth=1.6))
    labels = []
    for output, feature in zip(*np.divmod(used[named], n_features), strict=True):
        known = path.classes if path.tasks is None else path.tasks
        suffix = f" ({output if known is None else known[output]})"
        labels.append(names[feature] + (suffix if outputs > 1 else ""))
    if labels:
        add_legend(ax, lines, labels, loc="center left", bbox_to_anchor=(1, 0.5))
    set_alpha_axis(ax, path.alphas)
    ax.set_ylabel("coefficient")
    return ax
