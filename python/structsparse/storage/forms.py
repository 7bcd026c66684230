"""The stored forms of values from Python, NumPy, SciPy and scikit-learn.

The tags, and the order of each one's parts, belong to the file format.
"""

import datetime
import inspect
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from scipy import sparse
from sklearn import model_selection

from ..penalties.elastic_net import UnsetRatio

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)


@dataclass(frozen=True)
class Form:
    """`build(*split(value))` equals the value, and the parts are simpler values."""

    tag: str
    matches: Callable[[Any], bool]
    split: Callable[[Any], Any]
    build: Callable[..., Any]


def exactly(*types: type) -> Callable[[Any], bool]:
    """A subclass may hold more, or behave otherwise, than what would be loaded."""
    return lambda value: type(value) in types


def _is_tuple(value: Any) -> bool:
    return type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields"))


def _is_scalar(value: Any) -> bool:
    return isinstance(value, np.generic) and (
        value.dtype.kind in "biuMmSU" or value.dtype.char in "efd"
    )


def _split_scalar(value: Any) -> tuple[str, Any]:
    if value.dtype.kind in "SU":
        return value.dtype.kind, value.item()
    return value.dtype.name, (value.astype(np.int64) if value.dtype.kind in "Mm" else value).item()


def _build_scalar(dtype: str, item: Any) -> Any:
    if not _is_scalar(np.zeros((), dtype)[()]):
        raise ValueError(f"a scalar cannot have the dtype {dtype}")
    return np.array(item, dtype)[()]


def _is_array_of(kind: str) -> Callable[[Any], bool]:
    return lambda value: type(value) is np.ndarray and value.dtype.kind == kind


def _split_items(array: Any) -> tuple[list[int], list[Any]]:
    return list(array.shape), array.ravel().tolist()


def _split_sparse(matrix: Any) -> tuple[Any, ...]:
    rows = matrix.tocsr()
    is_array = isinstance(matrix, sparse.sparray)
    return matrix.format, is_array, list(rows.shape), rows.data, rows.indices, rows.indptr


def _build_sparse(
    layout: str, is_array: bool, shape: list[int], data: Any, indices: Any, starts: Any
) -> Any:
    """SciPy's kernels trust the indices, and its own check passes some bad ones."""
    if not indices.dtype.kind == starts.dtype.kind == "i" or (starts[1:] < starts[:-1]).any():
        raise ValueError("a sparse array's indices are not valid")
    build: Any = sparse.csr_array if is_array else sparse.csr_matrix
    rows = build((data, indices, starts), tuple(shape))
    rows.check_format(full_check=True)
    return rows.asformat(layout)


def _bit_generator(state: dict[str, Any]) -> Any:
    name = state["bit_generator"]
    if name not in BIT_GENERATORS:
        raise ValueError(f"the bit generator {name!r} is none of NumPy's")
    # NumPy reads its buffers at these positions without checking them.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a random generator's position is out of range")
    generator = getattr(np.random, name)()
    generator.state = state
    return generator


def _build_random_state(state: dict[str, Any]) -> np.random.RandomState:
    random_state = np.random.RandomState(_bit_generator(state))
    random_state.set_state(state)  # which has a spare normal deviate too
    return random_state


def _split_splitter(splitter: Any) -> tuple[str, dict[str, Any]]:
    held = getattr(splitter, "cvargs", {}) | vars(splitter)  # a repeated one's n_splits
    names = inspect.signature(type(splitter)).parameters
    return type(splitter).__name__, {name: held[name] for name in names}


def _build_splitter(name: str, parameters: dict[str, Any]) -> Any:
    if name not in SPLITTERS:
        raise ValueError(f"{name!r} is none of scikit-learn's splitters")
    return getattr(model_selection, name)(**parameters)


def _build_datetime(text: str, zone: datetime.tzinfo | None) -> datetime.datetime:
    moment = datetime.datetime.fromisoformat(text)
    return moment if zone is None else moment.astimezone(zone)


def _zone_name(value: Any) -> str | None:
    """The IANA name, from `zoneinfo` or from pytz, which pandas 2 uses."""
    return getattr(value, "key", None) or getattr(value, "zone", None)


def _iso(value: Any) -> list[str]:
    return [value.isoformat()]


def _text(value: Any) -> list[str]:
    return [str(value)]


FORMS = (
    Form("float", exactly(float), _text, float),  # inf and NaN, which JSON lacks
    Form("default_ratio", exactly(UnsetRatio), lambda ratio: [float(ratio)], UnsetRatio),
    Form("scalar", _is_scalar, _split_scalar, _build_scalar),
    Form("tuple", _is_tuple, list, lambda *items: items),
    Form("range", exactly(range), lambda run: (run.start, run.stop, run.step), range),
    Form(
        "dict",
        exactly(dict, defaultdict, OrderedDict, Counter, MappingProxyType),
        lambda mapping: (list(mapping), list(mapping.values())),
        lambda keys, values: dict(zip(keys, values, strict=True)),
    ),
    Form("set", exactly(set), list, lambda *items: set(items)),
    Form("frozenset", exactly(frozenset), list, lambda *items: frozenset(items)),
    Form(
        "view",
        exactly(type({}.keys()), type({}.values())),
        list,
        lambda *items: list(items),
    ),
    Form("bytes", exactly(bytes), lambda data: [data.hex()], bytes.fromhex),
    Form("decimal", exactly(Decimal), _text, Decimal),
    Form("fraction", exactly(Fraction), Fraction.as_integer_ratio, Fraction),
    Form("uuid", exactly(UUID), _text, UUID),
    Form("date", exactly(datetime.date), _iso, datetime.date.fromisoformat),
    Form("time", exactly(datetime.time), _iso, datetime.time.fromisoformat),
    Form(
        "datetime",
        exactly(datetime.datetime),
        lambda moment: (moment.isoformat(), moment.tzinfo),
        _build_datetime,
    ),
    Form(
        "timedelta",
        exactly(datetime.timedelta),
        lambda span: (span.days, span.seconds, span.microseconds),
        datetime.timedelta,
    ),
    Form(
        "utc_offset",
        exactly(datetime.timezone),
        lambda zone: [zone.utcoffset(None)],
        datetime.timezone,
    ),
    Form(
        "zone",
        lambda value: isinstance(value, datetime.tzinfo) and _zone_name(value) is not None,
        lambda zone: [_zone_name(zone)],
        ZoneInfo,
    ),
    Form(
        "objects",
        _is_array_of("O"),
        _split_items,
        lambda shape, items: np.fromiter(items, object).reshape(shape),
    ),
    Form(
        "strings",
        _is_array_of("T"),
        _split_items,
        lambda shape, items: np.array(items, "T").reshape(shape),
    ),
    Form("sparse", sparse.issparse, _split_sparse, _build_sparse),
    Form(
        "random_state",
        exactly(np.random.RandomState),
        lambda random_state: [random_state.get_state(legacy=False)],
        _build_random_state,
    ),
    Form(
        "generator",
        exactly(np.random.Generator),
        lambda generator: [generator.bit_generator.state],
        lambda state: np.random.Generator(_bit_generator(state)),
    ),
    Form(
        "splitter",
        exactly(*(getattr(model_selection, name) for name in SPLITTERS)),
        _split_splitter,
        _build_splitter,
    ),
)
