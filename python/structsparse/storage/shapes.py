"""Checks that a model's values have the types that it needs, and sizes that agree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Array:
    """An array whose sides have these names. Sides of one name have one length."""

    sides: tuple[str, ...]
    #: NumPy's dtype kinds. None allows any.
    kinds: str | None
    is_finite: bool = False
    is_sparse: bool = False


@dataclass(frozen=True)
class Nullable:
    """None, or else this."""

    rule: Any


def floats(*sides: str) -> Array:
    return Array(sides, "f", is_finite=True)


def labels(side: str) -> Array:
    return Array((side,), None)


class Shapes:
    """A rule is an `Array`, a `Nullable`, a type, or a tuple of the values allowed."""

    def __init__(self) -> None:
        self.lengths: dict[str, int] = {}

    def check(self, values: Mapping[str, Any], /, **rules: Any) -> None:
        for name, rule in rules.items():
            require(name in values, f"{name} is missing")
            self._check(name, values[name], rule)

    def _check(self, name: str, value: Any, rule: Any) -> None:
        if isinstance(rule, Nullable):
            if value is not None:
                self._check(name, value, rule.rule)
        elif isinstance(rule, Array):
            self._check_array(name, value, rule)
        elif isinstance(rule, tuple):
            require(isinstance(value, str) and value in rule, f"{name} is none of {rule}")
        else:
            require(isinstance(value, rule), f"{name} cannot be a {type(value).__name__}")

    def _check_array(self, name: str, value: Any, rule: Array) -> None:
        types = sparse.csr_array | sparse.csr_matrix if rule.is_sparse else np.ndarray
        self._check(name, value, types)
        require(
            rule.kinds is None or value.dtype.kind in rule.kinds,
            f"{name} cannot have the dtype {value.dtype}",
        )
        for side, length in zip(rule.sides, value.shape, strict=False):
            self.lengths.setdefault(side, length)
        expected = tuple(self.lengths.get(side, side) for side in rule.sides)
        require(value.shape == expected, f"{name} has the shape {value.shape}, not {expected}")
        if rule.is_finite:
            entries = value.data if rule.is_sparse else value
            require(np.isfinite(entries).all(), f"{name} has NaN or infinity")


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)
