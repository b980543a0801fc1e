import numpy as np
import pytest

from droidlab_check import expect
from in_process import told

LEVELS = np.array([-100, 3, 90, 41])


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (LEVELS.astype(np.int8), "right"),
        (LEVELS.astype(float), "The values are right, but they are float64"),
        (-LEVELS, "The result has the wrong sign"),
        (-LEVELS.astype(np.int8), "The result has the wrong sign"),
        (None, "It returned None"),
    ],
)
def test_the_type_is_blamed_only_when_the_values_are_right(value, says):
    def check(student):
        expect(student.answer, LEVELS, dtype=np.int8)

    assert (told(check, answer=value) or "right").startswith(says)
