"""The groups that a fit selected."""

from typing import Any

from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from .._checks import integer
from .._estimator import last_step
from ._axes import axes_or_new, keep_literal


def groups(model: Any, ax: Axes | None = None, *, n_groups: int = 20) -> Axes:
    """Draws a bar for each of a fitted model's `n_groups` strongest groups.

    The model may end a pipeline.
    """
    model = last_step(model)
    check_is_fitted(model)
    if not hasattr(model, "selected_groups_"):
        raise ValueError("model has no groups: fit it with a group or tree penalty")
    names = model.selected_groups_[: integer("n_groups", n_groups)]
    ax = axes_or_new(ax)
    ax.barh(range(len(names)), [model.group_strengths_[name] for name in names])
    ax.set_yticks(range(len(names)), [str(name) for name in names], fontsize="small")
    for label in ax.get_yticklabels():
        keep_literal(label)
    ax.invert_yaxis()
    ax.set_xlabel("norm of the group's coefficients")
    return ax
