"""Penalties whose structure takes longer to build than their prox takes to run."""

import pickle
from abc import abstractmethod
from typing import Any
from weakref import WeakKeyDictionary

from .._typing import Floats
from .base import Norm

# Kept outside the penalties, so that they still hold nothing but their parameters.
_built: WeakKeyDictionary["CachedNorm", tuple[int, bytes, Any]] = WeakKeyDictionary()


class CachedNorm(Norm):
    """Builds again only when the length, or the content of a parameter, has changed."""

    @abstractmethod
    def _build(self, size: int) -> Any:
        """The core's penalty for vectors of this length."""

    def _native(self, like: Floats) -> Any:
        size = like.shape[-1] if like.ndim else 1
        try:
            content = pickle.dumps(vars(self), pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, TypeError, AttributeError):
            return self._build(size)
        entry = _built.get(self)
        if entry is None or entry[:2] != (size, content):
            entry = _built[self] = size, content, self._build(size)
        return entry[2]
