"""Short CSV files for `extract_data`, and what should be read from them.

The training file repeats the test file's few rows. So the right arrays for its 4,000 and more
rows follow from the test file's, which are all that a handout has to record.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_check import expect, setup

HELD = 4000
_TRAIN, _TEST = "short_train.csv", "short_test.csv"
_NAMES = ("x_train", "y_train", "x_validation", "y_validation", "x_test", "y_test")
_HEADER = ",".join(["label", *(f"pixel{n}" for n in range(1, 785))])


@dataclass(frozen=True)
class Extracted:
    got: dict[str, Any]
    """The student's arrays, by name."""
    right: dict[str, np.ndarray]
    """For the test file: its images as "x", and its labels as "y"."""
    rows: dict[str, np.ndarray]
    """For "train" and "validation": the test file's row that each of theirs repeats."""

    @property
    def kept(self) -> int:
        """The number of training rows."""
        return len(self.rows["train"])


def extract(student: Any, solution: Any, rng: np.random.Generator) -> Extracted:
    """Run `extract_data` on two short files. Like the real ones, each has every letter."""
    tested, kept = rng.integers([27, 34], [32, 43])
    labels = rng.permutation(np.resize(np.delete(np.arange(25), 9), tested))
    table = np.column_stack([labels, rng.integers(256, size=(tested, 784))])
    lines = [",".join(map(str, row)) for row in table.tolist()]
    train, held = (rng.permutation(np.arange(count) % tested) for count in (kept, HELD))
    setup(files={_TRAIN: _csv([lines[row] for row in (*train, *held)]), _TEST: _csv(lines)})
    got = expect.parts(student.extract_data(_TRAIN, _TEST), *_NAMES)
    *_, x, y = solution.extract_data(_TEST, _TEST)
    return Extracted(
        dict(zip(_NAMES, got, strict=True)), {"x": x, "y": y}, {"train": train, "validation": held}
    )


def _csv(lines: list[str]) -> str:
    return "\n".join([_HEADER, *lines, ""])
