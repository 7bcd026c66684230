"""Reading a fitted model by the names of its features."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._checks import integer
from ._estimator import last_step
from ._labels import check_labels
from ._typing import Floats


def top_features(
    model: Any, n_features: int | None = 10, *, names: ArrayLike | None = None
) -> dict[str, NDArray[Any]]:
    """The features of largest weight in each class, target, task or component, largest first.

    A class lists only the features that speak for it. The other outputs list both signs, by size.
    A weight of zero is never listed.

    Parameters
    ----------
    model : fitted estimator with `coef_` or `components_`, or a Pipeline that ends in one
    n_features : int or None, default=10
        The most for each output. None lists all.
    names : array of shape (n_features_in_,), default=None
        By default the columns of the fit, the names from the pipeline, or else positions.

    Returns
    -------
    dict
        The columns `output`, `feature` and `weight`, for a DataFrame. An output is a class, a task,
        or the position of a target or component.
    """
    count = None if n_features is None else integer("n_features", n_features)
    outputs, weights, sizes = _weights(last_step(model))
    labels = check_labels("names", _feature_names(model) if names is None else names)
    if len(labels) != weights.shape[1]:
        raise ValueError(f"names has {len(labels)} entries, but X had {weights.shape[1]} features")
    best = [np.argsort(-own, kind="stable")[: (own > 0).sum()][:count] for own in sizes]
    rows, columns = np.repeat(np.arange(len(best)), list(map(len, best))), np.concatenate(best)
    return {"output": outputs[rows], "feature": labels[columns], "weight": weights[rows, columns]}


def _weights(estimator: Any) -> tuple[NDArray[Any], Floats, Floats]:
    """The outputs, a row of weights for each, and the sizes that rank those."""
    check_is_fitted(estimator)
    found = getattr(estimator, "coef_", getattr(estimator, "components_", None))
    if found is None:
        raise TypeError(f"model needs coef_ or components_, which {type(estimator).__name__} lacks")
    weights = np.atleast_2d(found)
    if getattr(estimator, "tasks_", None) is not None:
        return estimator.tasks_, weights, np.abs(weights)
    if not hasattr(estimator, "classes_"):
        return np.arange(len(weights)), weights, np.abs(weights)
    if len(estimator.classes_) == 2:
        second = weights[0] if len(weights) == 1 else weights[1] - weights[0]
        weights = np.array([-second, second])
    return estimator.classes_, weights, weights


def _feature_names(model: Any) -> Any:
    estimator = last_step(model)
    if hasattr(estimator, "feature_names_in_"):
        return estimator.feature_names_in_
    if not isinstance(model, Pipeline):
        return np.arange(estimator.n_features_in_)
    names = None
    while isinstance(model, Pipeline):
        try:
            names = model[:-1].get_feature_names_out(names)
        except AttributeError as error:
            raise ValueError(f"Give names, since the pipeline has none: {error}") from None
        model = model[-1]
    return np.arange(estimator.n_features_in_) if names is None else names
