"""Penalties whose structure takes longer to build than their prox takes to run."""

import pickle
from abc import abstractmethod
from typing import Any
from weakref import WeakKeyDictionary

from .._typing import Floats
from .base import Norm

# Kept outside the penalties, so that they still hold nothing but their parameters.
_built: WeakKeyDictionary["CachedNorm", tuple[list[bytes], Any]] = WeakKeyDictionary()


class CachedNorm(Norm):
    """Builds again only when the length, or the content of a parameter, has changed."""

    @abstractmethod
    def _build(self, size: int) -> Any:
        """The core's penalty for vectors of this length."""

    def _native(self, like: Floats) -> Any:
        size = like.shape[-1] if like.ndim else 1
        arrays: list[pickle.PickleBuffer] = []
        try:
            head = pickle.dumps((size, vars(self)), 5, buffer_callback=arrays.append)
        except (pickle.PicklingError, TypeError, AttributeError):
            return self._build(size)
        content = [memoryview(head), *(array.raw() for array in arrays)]
        entry = _built.get(self)
        # `startswith` compares in place. The head fixes the number and sizes of the arrays.
        if entry is None or not all(map(bytes.startswith, entry[0], content)):
            entry = _built[self] = [bytes(part) for part in content], self._build(size)
        return entry[1]
