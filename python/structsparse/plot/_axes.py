"""What the plots share."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text

from .._typing import Floats


def axes_or_new(ax: Axes | None, **options: Any) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    new: Axes = pyplot.figure(layout="constrained").add_subplot(**options)
    return new


def keep_literal(text: Text) -> None:
    """Users' names are text, whatever dollar signs they hold."""
    text.set_parse_math(False)
    text.set_usetex(False)


def add_legend(ax: Axes, handles: list[Artist], labels: list[str], **options: Any) -> None:
    # Labels are set afterwards, because some versions drop those that start with an underscore.
    legend = ax.legend(handles, ["."] * len(handles), fontsize="small", frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
        keep_literal(text)


def set_alpha_axis(ax: Axes, alphas: Floats) -> None:
    """Logarithmic, with room for alpha = 0 if it is there."""
    positive = alphas[alphas > 0]
    if positive.size == alphas.size:
        ax.set_xscale("log")
    elif positive.size:
        ax.set_xscale("symlog", linthresh=positive.min())
    ax.set_xlabel("alpha")
