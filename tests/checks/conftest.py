from pathlib import Path

import pytest

from submissions import Graded, worker_for


@pytest.fixture(scope="session")
def toolbox(release_of):
    """An assignment with every kind of answer, released by the real command."""
    return release_of(Path(__file__).with_name("toolbox"))


@pytest.fixture(scope="session")
def toolbox_worker(toolbox):
    with worker_for(toolbox) as started:
        yield started


@pytest.fixture
def grade(toolbox_worker, tmp_path):
    return Graded(toolbox_worker, "toolbox", tmp_path)
