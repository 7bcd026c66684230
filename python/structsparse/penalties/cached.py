"""Penalties whose structure takes longer to build than their prox takes to run."""

import pickle
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from .._typing import Floats
from .base import Norm, Penalty

Native = TypeVar("Native")


class _Entry(NamedTuple):
    listings: dict[str, Any]
    pickled: list[bytes]
    native: Any


# Kept outside the penalties, so that they still hold nothing but their parameters.
_built: WeakKeyDictionary[Penalty, _Entry] = WeakKeyDictionary()


def cached(penalty: Penalty, build: Callable[..., Native], *sizes: int) -> Native:
    """`build(*sizes)`, called again only when they, or the content of a parameter, have changed."""
    listings, others = {}, dict(vars(penalty))
    for name, value in vars(penalty).items():
        if type(value) in (list, tuple, dict) and (listing := _listing(value)):
            listings[name] = listing
            del others[name]
    arrays: list[pickle.PickleBuffer] = []
    try:
        head = pickle.dumps((sizes, others), 5, buffer_callback=arrays.append)
    except (pickle.PicklingError, TypeError, AttributeError):
        return build(*sizes)
    content = [memoryview(head), *map(pickle.PickleBuffer.raw, arrays)]
    entry = _built.get(penalty)
    # `startswith` compares in place. The head fixes the number and sizes of the arrays.
    if not (
        entry and entry.listings == listings and all(map(bytes.startswith, entry.pickled, content))
    ):
        entry = _built[penalty] = _Entry(listings, list(map(bytes, content)), build(*sizes))
    return cast(Native, entry.native)


def _listing(groups: Any) -> Any:
    """Ranges or arrays, which take microseconds each to pickle, in a form that `==` compares."""
    names, members = (list(groups), groups.values()) if type(groups) is dict else (None, groups)
    if type(next(iter(members), None)) not in (range, np.ndarray):
        return None
    kinds = set(map(type, members))
    if kinds == {range}:
        return names, list(members)
    if kinds == {np.ndarray} and len(dtypes := {each.dtype for each in members}) == 1:
        [dtype] = dtypes
        return None if dtype.hasobject else (names, list(map(np.ndarray.tobytes, members)), dtype)
    return None


class CachedNorm(Norm):
    """A norm of vectors that keeps the core's penalty for the last length."""

    @abstractmethod
    def _build(self, size: int) -> Any:
        """The core's penalty for vectors of this length."""

    def _native(self, like: Floats) -> Any:
        return cached(self, self._build, like.shape[-1] if like.ndim else 1)
