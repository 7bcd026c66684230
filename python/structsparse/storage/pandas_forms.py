"""The stored forms of pandas' values. Only a file that holds one needs pandas to be loaded."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from .forms import Form


def _pandas() -> Any:
    return import_module("pandas")


def _is(test: Callable[[Any, Any], bool]) -> Callable[[Any], bool]:
    """A program that has not imported pandas holds none of its values."""
    return lambda value: "pandas" in sys.modules and test(_pandas(), value)


def _is_a(name: str) -> Callable[[Any], bool]:
    return _is(lambda pd, value: type(value) is getattr(pd, name))


def _values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _build_series(values: Any, index: Any, name: Any) -> Any:
    return _pandas().Series(values, index, values.dtype, name)


def _split_frame(frame: Any) -> tuple[list[Any], Any, Any]:
    return [_values(column) for _, column in frame.items()], frame.index, frame.columns


def _build_frame(columns: list[Any], index: Any, names: Any) -> Any:
    numbered = {j: _build_series(values, None, None) for j, values in enumerate(columns)}
    return _pandas().DataFrame(numbered).set_axis(index, axis=0).set_axis(names, axis=1)


def _build_timestamp(instant: np.datetime64, zone: Any) -> Any:
    naive = _pandas().Timestamp(instant)
    return naive if zone is None else naive.tz_localize("UTC").tz_convert(zone)


#: A value takes the first that matches, so the general index and array come last.
PANDAS_FORMS = (
    Form("pandas.NA", _is(lambda pd, value: value is pd.NA), lambda _: [], lambda: _pandas().NA),
    Form("pandas.NaT", _is(lambda pd, value: value is pd.NaT), lambda _: [], lambda: _pandas().NaT),
    Form(
        "pandas.Timestamp",
        _is_a("Timestamp"),
        lambda moment: (moment.to_datetime64(), moment.tz),
        _build_timestamp,
    ),
    Form(
        "pandas.Timedelta",
        _is_a("Timedelta"),
        lambda span: [span.to_timedelta64()],
        lambda span: _pandas().Timedelta(span),
    ),
    Form(
        "pandas.Period",
        _is_a("Period"),
        lambda period: (period.ordinal, period.freqstr),
        lambda ordinal, frequency: _pandas().Period(ordinal=ordinal, freq=frequency),
    ),
    Form(
        "pandas.Interval",
        _is_a("Interval"),
        lambda interval: (interval.left, interval.right, interval.closed),
        lambda left, right, closed: _pandas().Interval(left, right, closed),
    ),
    Form(
        "pandas.Series",
        _is_a("Series"),
        lambda series: (_values(series), series.index, series.name),
        _build_series,
    ),
    Form("pandas.DataFrame", _is_a("DataFrame"), _split_frame, _build_frame),
    Form(
        "pandas.Categorical",
        _is_a("Categorical"),
        lambda labels: (labels.codes, labels.categories, labels.ordered),
        lambda codes, names, is_ordered: _pandas().Categorical.from_codes(codes, names, is_ordered),
    ),
    Form(
        "pandas.MultiIndex",
        _is_a("MultiIndex"),
        lambda index: (list(map(index.get_level_values, range(index.nlevels))), list(index.names)),
        lambda levels, names: _pandas().MultiIndex.from_arrays(levels, names=names),
    ),
    Form(
        "pandas.Index",
        _is(lambda pd, value: isinstance(value, pd.Index)),
        lambda index: (_values(index), index.name),
        lambda values, name: _pandas().Index(values, values.dtype, name=name, tupleize_cols=False),
    ),
    Form(
        "pandas.array",
        _is(lambda pd, value: isinstance(value, pd.api.extensions.ExtensionArray)),
        lambda array: (array.tolist(), str(array.dtype)),
        lambda items, dtype: _pandas().array(items, dtype),
    ),
)
