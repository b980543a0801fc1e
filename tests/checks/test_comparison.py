"""What `expect` takes as equal, and what it says of the rest."""

from collections import Counter, deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from droidlab_check.comparison import Comparison

GRID = np.array([[1.5, 20.25, 3], [40, 5.5, 61]])
SERIES = pd.Series([1.0, np.nan, 3.0], ["a", "b", "c"])


@pytest.mark.parametrize(
    ("got", "right"),
    [
        (GRID.astype("f").tolist(), GRID),
        (GRID + 0j, GRID),
        (np.array([3]), 3),
        (np.nan, float("nan")),
        ([np.inf, np.nan, 1], np.array([np.inf, np.nan, 1.0])),
        ((), []),
        (np.array([]), []),
        (np.empty((0, 3)), np.empty((0, 3))),
        ({}, {}),
        ("", ""),
        (None, None),
        (10**30, 10**30),
        (np.array(["a", "b"]), ["a", "b"]),
        ([[1, 2], {"k": {3}}], ([1, 2], {"k": {3}})),
        (SERIES.rename("other"), SERIES),
        (pd.Series(["x", None]), pd.Series(["x", np.nan])),
        (1e-17, 0.0),
        (range(3), [0, 1, 2]),
        ([0, 1, 2], range(3)),
        (deque("ab"), ["a", "b"]),
        (("a", "b"), deque("ab")),
        (Counter("aab"), {"a": 2, "b": 1}),
        (bytearray(b"a"), b"a"),
        (Fraction(1, 3), 1 / 3),
        ([0.1, 0.5], [Decimal("0.1"), Fraction(1, 2)]),
        ([Decimal("0.1"), pd.NA], [0.1, np.nan]),
        ([0.1, None], [0.1, np.nan]),
        ((pd.NA, pd.NaT, np.nan), (np.nan, pd.NA, pd.NaT)),
        (pd.Series([1, 2]), pd.Series([1, 2], dtype="Int64")),
        (pd.Series([1, None], dtype="Int64"), pd.Series([1, np.nan])),
        (pd.Series([True, None], dtype="boolean"), pd.Series([1, np.nan])),
        (pd.Series(["x", None], dtype="string"), pd.Series(["x", None], dtype="category")),
        (SERIES.set_axis(pd.CategoricalIndex(SERIES.index)), SERIES),
    ],
)
def test_equal(got, right):
    assert Comparison().distance(got, right) <= 1


def test_no_tolerance_is_exact_and_passes_the_solution():
    exact = Comparison(tolerance=0)
    assert exact.distance(np.arange(5), np.arange(5)) == exact.distance(GRID, GRID) == 0
    assert exact.distance(GRID + 1e-9, GRID) > 1


@pytest.mark.parametrize(
    ("got", "right", "says"),
    [
        (None, GRID, "Is a `return` missing?"),
        (GRID.T, GRID, "Rows and columns are swapped"),
        (GRID.ravel(), GRID, "only the shape is not"),
        (GRID[:1], GRID, "stops early"),
        (GRID / 255, GRID, "255 times too small"),
        (-GRID, GRID, "wrong sign"),
        (GRID.astype(int), GRID, "rounded to whole numbers"),
        (GRID * np.nan, GRID, "NaN or infinity"),
        ([4, None], [4, -1], "holds None"),
        ([True, None], [True, False], "holds None"),
        ([[1.5, None, 3], [40, 5.5, 61]], GRID, "holds None"),
        ([Fraction(1, 2), np.nan], [0.5, 1], "NaN or infinity"),
        (GRID * [1, 1, 2], GRID, "first difference is at [0, 2]: 6 where 3 is expected"),
        (10**15 + 1, 10**15, "It is 1000000000000001; it should be 1000000000000000"),
        (10**30 + 1, 10**30, "not right"),
        (0.0, float("nan"), "It is 0; it should be nan"),
        ("3", 3, "text, not numbers"),
        ("", [], "a string; it should be a list"),
        (0, None, "It is 0; it should be None"),
        (np.zeros(3), None, "it should be None"),
        ("a  b\n", "a b", "only in its spaces"),
        ("x" * 50 + "b", "x" * 50 + "a", "xb'; it should be …'xxxxxxxxxxxxxxxxxxxxa'"),
        ({"a": 1}, {"a": 1, "b": 2}, "The key 'b' is missing"),
        ({1, 2}, {1}, "The item 2 does not belong"),
        (["a", ["b", "x"]], ["a", ["b", "c"]], "That is at [1][1]"),
        (("a",), ("a", "b"), "1 item(s); there should be 2"),
        ((1000.0, 0.0011), (1000.0, 0.001), "That is at [1]"),
        (SERIES.set_axis(["x", "y", "z"]), SERIES, "label of row 0 is 'x'; it should be 'a'"),
        (SERIES[::-1], SERIES, "rows are in the wrong order"),
        (SERIES.to_numpy(), SERIES, "it should be a Series"),
        (pd.DataFrame({"k": ["a", "x"]}), pd.DataFrame({"k": ["a", "b"]}), "That is at ['k'][1]"),
    ],
)
def test_different(got, right, says):
    assert Comparison().distance(got, right) > 1
    assert says in str(Comparison().mistake(got, right))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda x: x % 256, "wrapped round"),
        (lambda x: x.clip(-2, 3), "only from -2 to 3"),
        (lambda x: x[np.argsort(x[:, 0])], "items are right, but in another order"),
        (lambda x: x / x.std(axis=1, keepdims=True), "Each row is right but for a factor"),
        (lambda x: 1e6 * np.cos(x), "The shape is right, but the values are not."),
        (np.cos, "The shape is right, but the values are not."),
    ],
)
def test_an_array_that_is_partly_right(change, says, seed):
    right = np.random.default_rng(seed).normal(0, 4, (12, 9))
    assert says in Comparison().mistake(change(right), right).message


def test_wrong_labels_are_not_taken_for_another_order():
    labels = np.arange(30) % 3
    assert not Comparison().mistake(np.sort(labels), labels).diagnosed
