import numpy as np
import pandas as pd
import pytest
from droidlab_kit.judging.observation import Observation
from droidlab_kit.judging.splits import Split, Together
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GroupShuffleSplit, train_test_split

ROWS = np.arange(100)
GROUPS = ROWS // 10
COPIES = np.where(ROWS == 95, 5, ROWS)
GROUPED = Split(
    100,
    (0.1, 0.4),
    (
        Together(GROUPS, "Group {key} is parted."),
        Together(COPIES, "Rows {training} and {validation} are copies."),
    ),
)
HELD = np.isin(GROUPS, [2, 3])


def complaint(split, value):
    seen = split.probe(value)
    return None if split.distance(seen) <= 1 else split.explain(seen).message


@pytest.mark.parametrize(
    "form",
    [np.array, list, set, tuple, pd.Series, pd.Index, iter, lambda rows: np.isin(ROWS, rows)],
)
def test_rows_may_come_in_any_container(form):
    assert complaint(GROUPED, [form(ROWS[~HELD]), form(ROWS[HELD][::-1])]) is None


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (None, "`return` missing"),
        (ROWS, "not two lists"),
        ((ROWS, ROWS, ROWS), "3 things"),
        ((np.zeros((80, 4, 4)), np.zeros((20, 4, 4))), "row numbers"),
        ((ROWS[~HELD] * 1.0, ROWS[HELD]), "floats"),
        ((ROWS[~HELD] + 1, ROWS[HELD] + 1), "not rows from 0 to 99"),
        ((ROWS, ROWS[HELD]), "20 of the 100 rows are on both sides, such as row 20"),
        (([*ROWS[~HELD], 7], ROWS[HELD]), "more than once, such as row 7"),
        ((ROWS[~HELD][1:], ROWS[HELD]), "neither side, such as row 0"),
        ((ROWS[:75], ROWS[75:]), "Group 7 is parted"),
        ((ROWS[:80], ROWS[80:]), "Rows 5 and 95 are copies"),
        ((ROWS, []), "Validation has 0 of the 100"),
        ((ROWS[HELD], ROWS[~HELD]), "swapped"),
    ],
)
def test_each_fault_is_named(value, says):
    assert says in complaint(GROUPED, value)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**31))
def test_library_splits_pass_when_they_keep_the_rules(seed):
    at_random = train_test_split(ROWS, test_size=0.2, random_state=seed)
    assert complaint(Split(100, (0.1, 0.4), shuffled=True), at_random) is None
    assert "parted" in complaint(GROUPED, at_random)
    splitter = GroupShuffleSplit(1, test_size=0.25, random_state=seed)
    assert complaint(GROUPED, next(splitter.split(ROWS, groups=GROUPS % 9))) is None


@pytest.mark.parametrize("held", [ROWS >= 80, ROWS < 20, ROWS % 5 == 0])
def test_a_pattern_is_not_a_shuffle(held):
    assert "at random" in complaint(Split(100, (0.1, 0.4), shuffled=True), (~held, held))


def test_an_observation_of_another_shape_is_wrong():
    assert GROUPED.distance(Observation(np.ones(3))) > 1
