"""What estimators of every family share."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from ._threads import serial_blas

Estimator = TypeVar("Estimator")


@contextmanager
def fitting(estimator: Estimator) -> Iterator[Estimator]:
    """Gives a shallow copy to fit, with BLAS held to one thread, and keeps it only on success.

    So an error or an interrupt leaves the estimator as it was, if no array is changed in place.
    """
    draft = copy.copy(estimator)
    with serial_blas:
        yield draft
    estimator.__dict__ = draft.__dict__


def last_step(model: Any) -> Any:
    """The estimator that ends a pipeline, or any other model itself."""
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def draw_seed(random_state: Any) -> int:
    try:
        if isinstance(random_state, np.random.Generator):
            return int(random_state.integers(2**31))
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise ValueError(f"random_state is not valid: {error}") from None
