"""The scores of a cross-validation."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from sklearn.utils.validation import check_is_fitted

from .._estimator import last_step
from .._typing import Floats
from ..completion.cross_validated import MatrixCompletionCV
from ..linear.cross_validated import CrossValidated
from ..penalties import ElasticNet, KSupport
from ._axes import add_legend, axes_or_new, keep_literal, set_alpha_axis


def cv(model: Any, ax: Axes | None = None) -> Axes:
    """Draws a fitted search, with a star on its choice.

    A search over k is a map of k against alpha. Any other is one curve for each penalty, in a band
    of one standard error. The model may end a pipeline.
    """
    model = last_step(model)
    if not isinstance(model, CrossValidated | MatrixCompletionCV):
        raise TypeError(f"model must be a cross-validated estimator, not a {type(model).__name__}")
    check_is_fitted(model, "cv_results_")
    ax = axes_or_new(ax)
    set_alpha_axis(ax, model.cv_results_["alpha"])
    draw = _draw_linear if isinstance(model, CrossValidated) else _draw_completion
    height = draw(ax, model)
    ax.plot(model.alpha_, height, "*", markersize=14, color="crimson", markeredgecolor="white")
    return ax


def _draw_completion(ax: Axes, model: Any) -> float:
    """Returns the height of the choice."""
    errors = -model.cv_results_["mean_test_score"]
    _draw_curves(ax, model.cv_results_, [np.arange(len(errors))], errors)
    ax.set_ylabel("held-out mean squared error")
    return float(errors.min())


def _draw_linear(ax: Axes, model: Any) -> float:
    """Returns the height of the choice."""
    results = model.cv_results_
    is_loss = model.scoring is None
    values = results["mean_test_score"] * (-1 if is_loss else 1)
    name = model.scoring if isinstance(model.scoring, str) else "loss" if is_loss else "score"
    rows = [np.flatnonzero(results["candidate"] == i) for i in np.unique(results["candidate"])]
    ks = {penalty.k for penalty in results["penalty"] if isinstance(penalty, KSupport)}

    if len(ks) == len(rows) > 1 and min(map(len, rows)) > 1 and results["alpha"].all():
        rows.sort(key=lambda own: results["penalty"][own[0]].k)
        _draw_map(ax, results, rows, values, is_loss, f"held-out {name}")
        height = next(i for i, own in enumerate(rows) if model.best_index_ in own)
    else:
        _draw_curves(ax, results, rows, values)
        keep_literal(ax.set_ylabel(f"held-out {name}"))
        height = values[model.best_index_]
    return height


def _draw_curves(ax: Axes, results: dict[str, Any], rows: list[Any], values: Floats) -> None:
    n_folds = sum(key.startswith("split") for key in results)
    errors = results["std_test_score"] / np.sqrt(max(n_folds - 1, 1))
    lines: list[Artist] = []
    for own in rows:
        alphas = results["alpha"][own]
        [line] = ax.plot(alphas, values[own])
        band = values[own] - errors[own], values[own] + errors[own]
        ax.fill_between(alphas, *band, color=line.get_color(), alpha=0.15, linewidth=0)
        lines.append(line)
    if len(rows) > 1:
        add_legend(ax, lines, [_label(results["penalty"][own[0]]) for own in rows])


def _label(penalty: object) -> str:
    if isinstance(penalty, ElasticNet):
        return f"ElasticNet({penalty.l1_ratio:.6g})"
    text = repr(penalty)
    return text if len(text) <= 40 else type(penalty).__name__


def _draw_map(
    ax: Axes, results: dict[str, Any], rows: list[Any], values: Floats, is_loss: bool, label: str
) -> None:
    # Spend the colours on the good scores, where the choice is made.
    finite = values[np.isfinite(values)]
    norm = PowerNorm(1 / 3 if is_loss else 3, finite.min(), finite.max())
    for height, own in enumerate(rows):
        logs = np.log(results["alpha"][own])
        padded = np.r_[2 * logs[0] - logs[1], logs, 2 * logs[-1] - logs[-2]]
        edges = np.exp((padded[1:] + padded[:-1]) / 2)
        colors = "viridis_r" if is_loss else "viridis"
        mesh = ax.pcolormesh(
            edges, [height - 0.5, height + 0.5], [values[own]], norm=norm, cmap=colors
        )
    ax.set_yticks(range(len(rows)), [str(results["penalty"][own[0]].k) for own in rows])
    ax.set_ylabel("k")
    ticks = np.asarray(norm.inverse(np.linspace(0, 1, 5))).tolist()
    bar = ax.figure.colorbar(mesh, ax=ax, ticks=ticks, format="%.3g")
    keep_literal(bar.ax.set_ylabel(label))
