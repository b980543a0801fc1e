"""The one form in which `expect` and a sealed variable see values that count as the same."""

import collections
import contextlib
import datetime
import math
import sys
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.remote.proxy import Handle


def plain(value: Any) -> Any:
    """A range as a list, a Fraction as a float, and so on. What it holds is left as it is."""
    if isinstance(value, range | collections.deque):
        return list(value)
    if isinstance(value, bytearray):
        return bytes(value)
    if isinstance(value, Fraction | Decimal):
        with contextlib.suppress(OverflowError):  # One that is too large for a float stays exact.
            if not math.isinf(number := float(value)) or number == value:
                return number
    if isinstance(value, np.datetime64 | np.timedelta64) and np.isnat(value):
        return math.nan
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return math.nan
        if isinstance(value, pandas.api.extensions.ExtensionArray):
            return values_of(pandas.Series(value)) if value.dtype.kind in "biufc" else list(value)
    return value


def word(value: Any) -> str:
    """A label or a key as text, which is the same for values that are equal."""
    value = plain(value)
    if isinstance(value, tuple):
        return str([*map(word, value)])
    if isinstance(value, set | frozenset):
        return f"set {sorted(map(word, value))}"
    if isinstance(value, np.datetime64 | np.timedelta64) and value.dtype != "M8[D]":
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, Integral | np.bool_):
        return hex(int(value))
    if isinstance(value, float | np.floating):
        return hex(int(value)) if value.is_integer() else repr(float(value))
    if hasattr(type(value), "to_pytimedelta"):
        value = value.to_pytimedelta()
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC)
    if is_from_pandas(value) and hasattr(value, "closed"):
        return f"interval {word((value.left, value.right, value.closed))}"
    return repr(value if isinstance(value, Handle) else str(value))


def as_numbers(value: Any) -> Array | None:
    """A number, or an array or a flat list of numbers, as an array."""
    if isinstance(value, list) and value:
        items = value if set(map(type, value)) <= {int, float} else list(map(plain, value))
        return np.asarray(items) if all(map(is_number, items)) else None
    if isinstance(value, np.ndarray):
        return value if value.dtype.kind in "biufc" else None
    return np.asarray(value) if is_number(value) else None


def is_number(value: Any) -> bool:
    if isinstance(value, np.generic):
        return value.dtype.kind in "biufc"
    return isinstance(value, float | complex) or (isinstance(value, int) and abs(value) < 2**63)


def is_from_pandas(value: Any) -> bool:
    """Whether it is of one of pandas' classes, or is a table of a class made from them."""
    return type(value).__module__.partition(".")[0] == "pandas" or is_table(value)


def is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def is_frame(value: Any) -> bool:
    return is_table(value) and value.ndim == 2


def values_of(column: Any) -> Any:
    """A Series as an array. Numbers are of a NumPy type, with NaN for any that is missing."""
    if column.dtype.kind in "biufc" and column.hasnans:
        return column.to_numpy(complex if column.dtype.kind == "c" else float, na_value=math.nan)
    return column.to_numpy()
