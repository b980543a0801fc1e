"""Here `release`, `worker` and `grade` are Robot Exercise 4's."""

import pytest

from droidlab.workers import Worker, unpacked
from submissions import Graded


@pytest.fixture(scope="session")
def release(r2d2_release):
    return r2d2_release


@pytest.fixture(scope="session")
def worker(release):
    with unpacked(release / "autograder.zip") as source, Worker(source, [release]) as started:
        yield started


@pytest.fixture
def grade(worker, tmp_path):
    return Graded(worker, "r2d2_hw4", tmp_path)
