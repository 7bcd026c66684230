"""From a model to JSON and named arrays, and back.

None, booleans, finite numbers, strings and lists are JSON's own. Any other value is an object whose
one key, besides "id", is a tag. A value that occurs again is stored once, and is `{"same": id}`
from then on: each row of `cv_results_` names a penalty, with all its groups.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .archive import PLAIN_DTYPE_KINDS
from .forms import FORMS
from .models import FAMILY_OF, SECTIONS, NewerFileError, assemble, take_apart
from .pandas_forms import PANDAS_FORMS

_FORM_TAGGED = {form.tag: form for form in FORMS + PANDAS_FORMS}
_PLAIN_TYPES = {type(None), bool, int, str}
#: Each member of the archive has three headers to write and parse. So in a list, which may hold
#: 10⁵ groups, shorter arrays of indices than this are written in the JSON.
_LEAST_LISTED_MEMBER = 256


class Encoder:
    """`where` is the parameter or attribute that holds a value, as "penalty.groups"."""

    def __init__(self, reserved: str) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._reserved = reserved
        #: By `id`. The value is held so that no other can take its address.
        self._seen: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._n_shared = 0

    def encode(self, value: Any, where: str = "") -> Any:
        if type(value) in _PLAIN_TYPES or (type(value) is float and math.isfinite(value)):
            return value
        if type(value) is list:
            if set(map(type, value)) <= _PLAIN_TYPES:
                return value
            return [
                {"indices": [each.dtype.name, each.tolist()]}
                if _is_short_indices(each)
                else self.encode(each, where)
                for each in value
            ]
        if id(value) in self._seen:
            first = self._seen[id(value)][1]
            if "id" not in first:
                first["id"] = self._n_shared = self._n_shared + 1
            return {"same": first["id"]}
        node = self._tagged(value, where)
        self._seen[id(value)] = value, node
        return node

    def _tagged(self, value: Any, where: str) -> dict[str, Any]:
        if type(value) in FAMILY_OF:
            prefix = where and f"{where}."
            record = {
                section: {name: self.encode(each, prefix + name) for name, each in values.items()}
                for section, values in take_apart(value).items()
            }
            return {"model": {"class": type(value).__name__} | record}
        is_array = isinstance(value, np.ndarray) and not np.ma.is_masked(value)
        if is_array and value.dtype.kind in PLAIN_DTYPE_KINDS:
            is_free = where not in self.arrays and where != self._reserved and where.isascii()
            name = where if is_free else f"{where}.{len(self.arrays)}"
            self.arrays[name] = np.asarray(value)
            return {"array": name}
        for form in _FORM_TAGGED.values():
            if form.matches(value):
                return {form.tag: [self.encode(part, where) for part in form.split(value)]}
        raise TypeError(
            f"Cannot save {where}: it holds an object of type {type(value).__name__}, and a model "
            f"file holds only data. {_remedy(value, where)}"
        )


def _is_short_indices(value: Any) -> bool:
    return (
        type(value) is np.ndarray
        and value.dtype.kind in "iu"
        and value.ndim == 1
        and value.size < _LEAST_LISTED_MEMBER
    )


def _remedy(value: Any, where: str) -> str:
    drop = f"The fit no longer needs it, so you can call set_params({where}=None) before saving."
    if where == "scoring":
        return f'Give the name of a scorer, such as "r2". {drop}'
    if where == "cv":
        spent = "The fit has used up this iterator. " * isinstance(value, Iterator)
        return f"{spent}Give a list of the splits, or one of scikit-learn's splitters. {drop}"
    return "Use plain values there, or else pickle, which can store references to code."


class Decoder:
    def __init__(self, read_array: Callable[[str], NDArray[Any]]) -> None:
        self._read_array = read_array
        self._shared: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        if type(node) is list:
            is_plain = set(map(type, node)).isdisjoint((list, dict))
            return node if is_plain else list(map(self.decode, node))
        if type(node) is not dict:
            return node
        [tag] = node.keys() - {"id"}
        value = self._tagged(tag, node[tag])
        if "id" in node:
            self._shared[node["id"]] = value
        return value

    def _tagged(self, tag: str, content: Any) -> Any:
        match tag:
            case "same":
                return self._shared[content]
            case "array":
                return self._read_array(content)
            case "indices":
                return np.array(content[1], content[0])
            case "model":
                sections = {
                    section: {name: self.decode(each) for name, each in content[section].items()}
                    for section in SECTIONS
                }
                return assemble(content["class"], sections)
        if tag not in _FORM_TAGGED:
            raise NewerFileError(f"a value of the kind {tag!r}")
        return _FORM_TAGGED[tag].build(*self.decode(content))
