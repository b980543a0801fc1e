"""Robot Exercise 4's reference submission, with a sample or a cell of code in it."""

from pathlib import Path

from droidlab.release.lesson.folder import find_assignment
from droidlab.release.lesson.solved import Solved
from droidlab.release.proof.samples import submission_of
from droidlab_check.samples import Sample

SOLVED = Solved(find_assignment("r2d2_hw4"))


def reference_of(release: Path, without: str = "") -> dict[str, bytes]:
    files = (file for file in (release / "reference").iterdir() if file.suffix != without)
    return {file.name: file.read_bytes() for file in files}


def with_cell(code: str, reference: dict[str, bytes]) -> dict[str, bytes]:
    return submission_of(SOLVED, Sample(True, 0, cell=code), reference)
