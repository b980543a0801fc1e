"""The one form in which `expect` and a sealed variable see values that count as the same."""

import collections
import contextlib
import math
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """A range as a list, a Fraction as a float, and so on. What it holds is left as it is."""
    if isinstance(value, range | collections.deque):
        return list(value)
    if isinstance(value, bytearray):
        return bytes(value)
    if isinstance(value, Fraction | Decimal):
        with contextlib.suppress(OverflowError):
            if math.isfinite(number := float(value)) or number == value or value != value:
                return number
    if isinstance(value, np.datetime64 | np.timedelta64) and np.isnat(value):
        return math.nan
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return math.nan
        if isinstance(value, pandas.api.extensions.ExtensionArray):
            return values_of(pandas.Series(value)) if value.dtype.kind in "biufc" else list(value)
    return value


def is_from_pandas(value: Any) -> bool:
    """Whether it is of one of pandas' classes, or is a table of a class made from them."""
    return type(value).__module__.partition(".")[0] == "pandas" or is_table(value)


def is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def values_of(column: Any) -> Any:
    """A Series as an array. Numbers are of a NumPy type, with NaN for any that is missing."""
    if column.dtype.kind in "biufc" and column.hasnans:
        return column.to_numpy(complex if column.dtype.kind == "c" else float, na_value=math.nan)
    return column.to_numpy()
