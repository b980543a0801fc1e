"""What `expect` allows in values and in order. A sealed variable must allow the same."""

import numpy as np
import pandas as pd
import pytest

from droidlab_check.comparison import Comparison
from droidlab_check.ordering import Order
from droidlab_kit.replay.sealing import Seal

HOLDERS = {
    "list": lambda values: np.asarray(values).tolist(),
    "nested": lambda values: {"k": [np.asarray(values).tolist()] * 2},
    "series": pd.Series,
    "table": lambda values: pd.DataFrame({"x": values, "name": "a"}),
}
SCORES = pd.DataFrame({"name": list("abcd"), "score": [9.5, 7.0, 7.0, 1.0]}, [4, 2, 8, 6])
MEANS = pd.Series([2.5, 1.0], pd.Index(["x", "y"], name="city"), name="mm")
COUNTS = pd.Series([3, 2, 2], list("abc"))


def verdicts(got, right, tolerance=None, any_order=(), sorted_by=None, ignore_index=False):
    """Of `expect`, and of the seal if it can tell."""
    comparison = Comparison(tolerance, order=Order.of(any_order, sorted_by, ignore_index))
    return {comparison.distance(got, right) <= 1, Seal.of(right, comparison).confirms(got)} - {None}


@pytest.mark.parametrize("factor", [0, -1, 2, 10])
def test_a_rate_counts_beside_a_sum_of_money(factor):
    assert verdicts(pd.Series([2.9e7, 1.5e-6 * factor]), pd.Series([2.9e7, 1.5e-6])) == {False}


@pytest.fixture(params=HOLDERS)
def held(request):
    return HOLDERS[request.param]


@pytest.mark.parametrize("tolerance", [None, 1e-3])
@pytest.mark.parametrize("kind", [float, np.float32])
@pytest.mark.parametrize(
    ("got", "right"), [(42, 0.008), (0, 0.008), (0.016, 0.008), (-0.008, 0.008), (0.51, 0.5)]
)
def test_a_small_value_counts_beside_large_ones(held, got, right, kind, tolerance):
    theirs = held(np.array([9e6, 8e6, got], kind))
    assert verdicts(theirs, held([9e6, 8e6, right]), tolerance) == {False}
    assert verdicts(held(np.array([9e6, right], kind)), held([9e6, right]), tolerance) == {True}


def test_a_zero_counts_beside_a_large_value(held):
    assert verdicts(held([9e6, 0.5]), held([9e6, 0.0])) == {False}


def test_the_small_value_is_the_one_named():
    said = str(Comparison().mistake([9e6 + 50, 0.016], [9e6, 0.008]))
    assert "at [1]: 0.016 where 0.008 is expected. 1 of the 2" in said


def test_dates_are_the_same_in_a_list_and_in_an_array():
    days = pd.date_range("2027-01-01", periods=3)
    assert verdicts(days.to_numpy(), list(days)) == {True}
    assert verdicts(days.to_numpy()[::-1], list(days)) == {False}


def test_an_array_has_one_tolerance():
    assert verdicts(np.array([9e6, 1.0]), np.array([9e6, 0.008])) == {True}


@pytest.mark.parametrize(
    ("got", "right"),
    [
        ([1e-17, 1], [0.0, 1]),
        ([1e-17, 1], [-3e-16, 1]),
        ([1e-17, 0], [-3e-16, 2e-16]),
        ([2e-9, 9e6], [-1e-9, 9e6]),
        ([1e-8, 3], [1e-10, 3]),
        (np.float32([3e-8, -1e-8]), [-3e-16, 2e-16]),
        ([0.0, 70.1], np.float32([4e-6, 70.1])),
    ],
)
def test_noise_about_zero_passes(held, got, right):
    assert verdicts(held(got), held(right)) == {True}


@pytest.mark.parametrize("seed", range(20))
def test_a_centred_column_passes_however_it_was_rounded(held, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(5, 1, 201) * 10.0 ** rng.integers(-3, 4)
    single = values.astype(np.float32)
    for centre in (np.mean, np.median):
        right = held(values - centre(values))
        assert verdicts(held((values * 3 - centre(values * 3)) / 3), right) == {True}
        assert verdicts(held(single - centre(single)), right) == {True}
        assert verdicts(right, held(single - centre(single))) == {True}


@pytest.mark.parametrize(
    ("got", "right", "options"),
    [
        (SCORES[::-1], SCORES, {"any_order": "rows"}),
        (SCORES[["score", "name"]], SCORES, {"any_order": "columns"}),
        (SCORES.iloc[::-1, ::-1], SCORES, {"any_order": ["rows", "columns"]}),
        (SCORES.iloc[[0, 2, 1, 3]], SCORES, {"sorted_by": "score"}),
        (COUNTS.iloc[[0, 2, 1]], COUNTS, {"sorted_by": "values"}),
        ([("b", 2), ("a", 2), ("c", 1)], [("a", 2), ("b", 2), ("c", 1)], {"sorted_by": 1}),
        (SCORES.reset_index(drop=True), SCORES, {"ignore_index": True}),
        (SCORES.reset_index(), SCORES, {"ignore_index": True}),
        (MEANS.reset_index(), MEANS, {"ignore_index": True}),
        (MEANS[::-1], MEANS.reset_index(), {"ignore_index": True, "any_order": "rows"}),
        (["b", "a", "b"], ["a", "b", "b"], {"any_order": "rows"}),
        (np.eye(3)[::-1], np.eye(3).tolist(), {"any_order": "rows"}),
        ([(0.1 + 0.2, 0), (0.3, 1)], [(0.1 + 0.2, 1), (0.3, 0)], {"any_order": "rows"}),
    ],
)
def test_an_order_passes_only_where_it_is_allowed(got, right, options):
    assert verdicts(got, right, **options) == {True}
    assert verdicts(got, right) == {False}


@pytest.mark.parametrize(
    ("got", "right", "options", "says"),
    [
        (SCORES[::-1], SCORES, {"sorted_by": "score"}, "not sorted as asked"),
        (SCORES[::-1], SCORES, {"any_order": "columns"}, "rows are in the wrong order"),
        (SCORES[["name"]], SCORES, {"sorted_by": "score"}, "1 column(s)"),
        (SCORES[1:], SCORES, {"any_order": "rows"}, "3 row(s)"),
        (SCORES[::-1].replace(1.0, 2), SCORES, {"any_order": "rows"}, "at [0]: 2 where 1"),
        (MEANS.reset_index(drop=True), MEANS, {"ignore_index": True}, "wrong labels"),
        (["a", "a", "b"], ["a", "b", "b"], {"any_order": "rows"}, "not right"),
        ([[1, 4], [3, 2]], [[1, 2], [3, 4]], {"any_order": "rows"}, "difference"),
        (3, SCORES, {"sorted_by": "score"}, "it should be a DataFrame"),
    ],
)
def test_an_allowed_order_excuses_nothing_else(got, right, options, says):
    assert verdicts(got, right, **options) == {False}
    order = Order.of(**{"any_order": (), "sorted_by": None, "ignore_index": False} | options)
    assert says in str(Comparison(order=order).mistake(got, right))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("noise", "tolerance"), [(1e-15, None), (1e-4, 1e-2)])
def test_shuffled_rows_are_paired_despite_noise(seed, noise, tolerance):
    rng = np.random.default_rng(seed)
    right = pd.DataFrame({"x": rng.integers(1, 4, 60) / 10, "y": rng.uniform(1, 2, 60)})
    right["kind"] = rng.choice(["a", "b", None], 60)
    got = right.sample(frac=1, random_state=seed, ignore_index=True)
    got[["x", "y"]] += rng.uniform(-noise, noise, (60, 2))
    assert verdicts(got, right, tolerance, "rows", ignore_index=True) == {True}
    got.loc[7, "y"] += 2
    assert verdicts(got, right, tolerance, "rows", ignore_index=True) == {False}
