import numpy as np
import pytest
from droidlab_kit.judging.typed import Typed
from droidlab_kit.judging.values import Values

LEVELS = np.array([-100, 3, 90])
EXPECT = Typed(Values(LEVELS, 1e-3, mistakes={"Halved.": lambda: LEVELS // 2}), "int8").evaluated()


def test_the_right_values_of_the_right_type_pass():
    assert EXPECT.distance(EXPECT.probe(LEVELS.astype(np.int8))) == 0


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (LEVELS.astype(float), "The values are right, but they are float64"),
        (LEVELS // 2, "Halved."),
        ((LEVELS // 2).astype(np.int8), "Halved."),
        (None, "It returned None"),
    ],
)
def test_the_type_is_blamed_only_when_the_values_are_right(value, says):
    seen = EXPECT.probe(value)
    assert EXPECT.distance(seen) > 1
    assert says in EXPECT.explain(seen).message
