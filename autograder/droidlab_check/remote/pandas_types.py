"""pandas' tables, columns and scalars, as the simpler parts that they cross as.

Import it only once a value needs it, since pandas is slow to load and may not be installed.
"""

import contextlib
import datetime
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from droidlab_check.remote.hashing import refuse_shared_hashes
from droidlab_check.remote.standard_types import Parts, known_zone, zone_name

_NULLABLE = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}
_MAX_STEPPED_DATES = 30
_MAX_UNUSED_LABELS = 100


def parts_of(value: Any) -> Parts | None:
    match value:
        case pd.DataFrame():
            return "frame", value.index, value.columns, [_values(c) for _, c in value.items()]
        case pd.Series():
            return "series", value.index, value.name, _values(value)
        case pd.MultiIndex():
            if max(value.levshape) > _MAX_UNUSED_LABELS:  # A slice keeps the whole table's labels.
                value = value.remove_unused_levels()
            return "levels", list(value.levels), list(value.codes), list(value.names)
        case pd.RangeIndex():
            return "index", _values(value), value.name, value.step
        case pd.DatetimeIndex() | pd.TimedeltaIndex():
            return "index", _values(value), value.name, value.freqstr
        case pd.Index():
            return "index", _values(value), value.name, None
        case ExtensionArray():
            return _parts_of_column(value)
        case pd.Timestamp():
            return "timestamp", int(value.asm8.view("i8")), value.unit, _zone_of(value)
        case pd.Timedelta():
            return "timedelta", int(value.asm8.view("i8")), value.unit
        case pd.Period():
            return "period", value.ordinal, value.freqstr
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
    return (str(value),) if value is pd.NA or value is pd.NaT else None


def _parts_of_column(column: Any) -> Parts:
    match column:
        case pd.Categorical():
            return "categories", column.categories, column.codes, bool(column.ordered)
        case pd.arrays.IntervalArray():
            return "intervals", column.left, column.right, column.closed
        case pd.arrays.PeriodArray():
            return "periods", column.asi8, column.freqstr
        case pd.arrays.DatetimeArray() if column.tz:
            return "timestamps", column.tz_convert(None).to_numpy(), _zone_of(column)
        case pd.arrays.BooleanArray() | pd.arrays.IntegerArray() | pd.arrays.FloatingArray():
            plain = column.dtype.numpy_dtype
            return "nullable", column.to_numpy(plain, na_value=plain.type(0)), column.isna()
        case _ if column.dtype == "string":
            return "strings", column.to_numpy(object, na_value=None)
    return "plain", np.asarray(column)


def _values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _zone_of(moments: Any) -> str | float | None:
    """A name, or else an offset in seconds."""
    if moments.tz is None:
        return None
    offset = moments.tz.utcoffset(None) or datetime.timedelta(0)
    return zone_name(moments.tz) or offset.total_seconds()


def made_from(parts: Parts) -> Any:
    """The value, from parts that nobody vouches for."""
    match parts:
        case "frame", pd.Index() as index, pd.Index() as labels, list(columns):
            rows = pd.RangeIndex(len(index))
            # pandas guesses a type for objects, unless they are in a Series.
            typed = (_series(c, rows) if _column(c).dtype == object else c for c in columns)
            frame = pd.DataFrame(dict(enumerate(typed)), rows, copy=False)
            frame.index, frame.columns = index, labels
            return frame
        case "series", pd.Index() as index, name, values:
            return _series(values, index, name)
        case "levels", list(levels), list(codes), list(names):
            if all(isinstance(level, pd.Index) for level in levels):
                return pd.MultiIndex(levels, list(map(_column, codes)), names=names)
        case "index", labels, name, int() | str() | None as spacing:
            return _index(_column(labels), name, spacing)
        case "timestamp", int(count), str(unit), zone:
            return _in_zone(pd.Timestamp(np.int64(count).view(f"M8[{_unit(unit)}]")), zone)
        case "timedelta", int(count), str(unit):
            return pd.Timedelta(np.int64(count).view(f"m8[{_unit(unit)}]"))
        case "period", int(ordinal), str(frequency):
            return pd.Period(ordinal=ordinal, freq=_frequency(frequency))
        case "interval", left, right, str(closed):
            return pd.Interval(left, right, closed)
        case ("<NA>",):
            return pd.NA
        case ("NaT",):
            return pd.NaT
    return _column_from(parts)


def _column_from(parts: Parts) -> Any:
    match parts:
        case "categories", pd.Index() as categories, codes, bool(ordered):
            return pd.Categorical.from_codes(_column(codes), categories, ordered)
        case "intervals", pd.Index() as left, pd.Index() as right, str(closed):
            return pd.arrays.IntervalArray.from_arrays(left, right, closed)
        case "periods", np.ndarray(ndim=1) as ordinals, str(frequency):
            return pd.arrays.PeriodArray(ordinals, pd.PeriodDtype(_frequency(frequency)))
        case "timestamps", np.ndarray(ndim=1) as moments, zone if moments.dtype.kind == "M":
            return _in_zone(pd.DatetimeIndex(moments), zone).array
        case "nullable", np.ndarray(ndim=1) as values, np.ndarray() as missing:
            return _NULLABLE[values.dtype.kind](values, missing)
        case "strings", np.ndarray(ndim=1) as texts if set(map(type, texts)) <= {str, type(None)}:
            return pd.array(texts, "string")
        case "plain", values:
            return _column(values)
    raise ValueError("no such value")


def cost(parts: Parts) -> int:
    """How many items a value counts for. pandas hashes each category, which can be made slow."""
    match parts:
        case "categories", pd.Index() as categories, *_:
            return len(categories)
        case "levels", list(levels), *_:
            return sum(len(level) for level in levels if isinstance(level, pd.Index))
    return 0


def _column(values: Any) -> Any:
    if not isinstance(values, np.ndarray | ExtensionArray) or values.ndim != 1:
        raise ValueError("not a column")
    return values


def _series(values: Any, index: Any, name: Any = None) -> Any:
    return pd.Series(_column(values), index, values.dtype, name)


def _index(labels: Any, name: Any, spacing: int | str | None) -> Any:
    """`spacing` is the step of a RangeIndex, or the frequency of dates."""
    if isinstance(spacing, int):
        start = int(labels[0]) if len(labels) else 0
        return pd.RangeIndex(start, start + spacing * len(labels), spacing, name=name)
    if labels.dtype == object:
        # Labels may repeat. They are told apart by their text, as a set would hash them.
        refuse_shared_hashes({ascii(label): label for label in labels}.values())
    index = pd.Index(labels, labels.dtype, name=name, tupleize_cols=False)
    # pandas confirms a frequency that it cannot infer by stepping through the dates, which is slow.
    if spacing and (len(index) <= _MAX_STEPPED_DATES or index.inferred_freq == spacing):
        with contextlib.suppress(ValueError):  # Its name leaves out any holidays.
            index.freq = _frequency(spacing)
    return index


def _in_zone(moments: Any, zone: Any) -> Any:
    if zone is None:
        return moments
    if isinstance(zone, float):
        zone = datetime.timezone(datetime.timedelta(seconds=zone))
    else:
        zone = known_zone(zone)
    return moments.tz_localize("UTC").tz_convert(zone)


def _unit(name: str) -> str:
    if name not in ("s", "ms", "us", "ns"):
        raise ValueError("not a unit of time")
    return name


def _frequency(name: str) -> str:
    if len(name) > 20:  # pandas reads it with a pattern that is slow on long text.
        raise ValueError("not a frequency")
    return name
