"""Here `release`, `worker` and `grade` are Robot Exercise 4's, which makes their tests slow ones."""

import pytest

from submissions import Graded, worker_for


@pytest.fixture(scope="session")
def release(r2d2_release):
    return r2d2_release


@pytest.fixture(scope="session")
def worker(release):
    with worker_for(release) as started:
        yield started


@pytest.fixture
def grade(worker, tmp_path):
    return Graded(worker, "r2d2_hw4", tmp_path)
