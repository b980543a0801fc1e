import numpy as np
import pandas as pd
import pytest

from droidlab_check import Mistake
from droidlab_solutions.leap_gestures import checks
from droidlab_solutions.leap_gestures.splits import expect_share, validation_mask
from in_process import told

ROWS = np.arange(100)
HELD = np.isin(ROWS // 10, [2, 3])


@pytest.mark.parametrize("form", [list, set, tuple, pd.Series, pd.Index, iter])
def test_rows_may_come_in_any_container(form):
    def split(originals):
        order = np.random.default_rng(0).permutation(len(originals))
        return form(order[200:]), form(order[:200])

    assert told(checks.a_random_tenth, split_at_random=split) is None


@pytest.mark.parametrize(
    ("split", "says"),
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
        ((ROWS, []), "Validation has 0 of the 100"),
    ],
)
def test_each_fault_is_named(split, says):
    with pytest.raises(Mistake, match=says):
        expect_share(validation_mask(split, 100), 0.1, 0.4)


def test_every_tenth_row_is_not_a_shuffle():
    def split(originals):
        return originals % 10 > 0, originals % 10 == 0

    assert "at random" in told(checks.a_random_tenth, split_at_random=split)
