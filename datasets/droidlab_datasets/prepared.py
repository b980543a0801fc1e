"""What an assignment's data step hands to the release builder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class DataRequest:
    source: str | None
    """A folder, "download", or None for the generated sample."""
    secret: bytes
    extra_test: Path | None = None
    """An instructor's own class-folder set, for the test side only."""


@dataclass(frozen=True)
class PreparedData:
    handout_files: dict[str, object]
    """File name to the plain lists, dicts and arrays that students get as a pickle."""
    test_images: list[np.ndarray]
    test_labels: np.ndarray
    test_is_public: np.ndarray
    test_groups: np.ndarray
    """Equal numbers mark images from one photo, or from near-duplicate photos."""
    sealed_images: list[np.ndarray]
    """Never handed out: kept for auditing the prize places."""
    sealed_labels: np.ndarray
    summary: list[str]
    """Lines for the instructor: what was read, dropped and split."""
