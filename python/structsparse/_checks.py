"""Checks of parameters, with errors that name them."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real

import numpy as np

from ._limits import check_limit
from ._typing import Floats

#: Each is a fit of its own, whose result is kept.
MAX_ALPHAS = 10**6


def real(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if type(value) is not float and (not isinstance(value, Real) or isinstance(value, bool)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None
    if not (low <= number <= high and math.isfinite(number)):
        bounds = f"finite and at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {bounds}, not {value}")
    return number


def positive(name: str, value: object, high: float = math.inf) -> float:
    number = real(name, value, 0, high)
    if number == 0:
        raise ValueError(f"{name} must be above 0")
    return number


def integer(name: str, value: object, low: int = 1) -> int:
    """An integer of at least `low`, capped where the core's integers end."""
    if type(value) is not int and (not isinstance(value, Integral) or isinstance(value, bool)):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = int(value)
    if number < low:
        raise ValueError(f"{name} must be at least {low}, not {value}")
    return number if number < 2**62 else 2**62


def optional(check: Callable[[str, object], float], name: str, value: object) -> float | None:
    return None if value is None else check(name, value)


def integers(name: str, values: object) -> list[int]:
    """One positive integer, or a sequence of them."""
    return [integer(f"each of {name}", each) for each in np.array(values, object).flat]


def flag(name: str, value: object) -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise TypeError(f"{name} must be True or False, not {value!r}")


def option(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def numbers(name: str, values: object) -> Floats:
    """A float64 array of any shape, which may hold NaN. It may be `values` itself."""
    if type(values) is np.ndarray and values.dtype == float and values.flags.aligned:
        return values
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO" or np.ma.is_masked(values):
            raise TypeError(f"got {'masked values' if np.ma.is_masked(values) else array.dtype}")
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def finite_numbers(name: str, values: object) -> Floats:
    array = numbers(name, values)
    if not np.isfinite(array).all():
        raise ValueError(f"Input {name} contains NaN or infinity")
    return array


def check_alphas(alphas: object) -> int | Floats:
    """A count, or the values themselves."""
    if np.ndim(alphas) == 0:  # type: ignore[arg-type]
        return check_limit("alphas", integer("alphas, if not an array,", alphas), MAX_ALPHAS)
    values = finite_numbers("alphas", alphas)
    if values.ndim != 1 or values.size == 0 or values.min() < 0:
        raise ValueError("alphas must be a count or a non-empty 1-D array of numbers ≥ 0")
    return values.copy()
