"""What an assignment's data step hands to the release builder."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from droidlab_check.array_type import Array

EDITION = 2
"""Of the data and lessons that a new course gets. Raise it when you change a course's data."""


@dataclass(frozen=True)
class DataRequest:
    source: str | None
    """A folder, "download", or None for the generated sample."""
    secret: bytes
    extra_test: Path | None = None
    """An instructor's own class-folder set, for the test side only."""
    edition: int = EDITION
    """A running course stays with the edition that it was first released with."""


def _none() -> Array:
    return np.empty(0, int)


@dataclass(frozen=True)
class PreparedData:
    handout_files: dict[str, object] = field(default_factory=dict)
    """By file name: bytes or text as they are, or plain lists, dicts and arrays to be pickled."""
    test_images: list[Array] = field(default_factory=list)
    """What prediction files are about, in their order."""
    test_labels: Array = field(default_factory=_none)
    test_is_public: Array = field(default_factory=_none)
    test_groups: Array = field(default_factory=_none)
    """Equal numbers mark images from one photo, or from near-duplicate photos."""
    sealed_images: list[Array] = field(default_factory=list)
    """Never handed out: kept for auditing the prize places."""
    sealed_labels: Array = field(default_factory=_none)
    summary: list[str] = field(default_factory=list)
    """Lines for the instructor: what was read, dropped and split."""
    model_tests: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    """Named sets of uint8 images and their labels, which the grader runs model files on."""
    needs_download: bool = True
    """False where generated data is the real thing, and so is not marked as a sample."""
