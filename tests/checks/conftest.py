from pathlib import Path

import pytest

from droidlab.workers import Worker, unpacked
from submissions import Graded, released


@pytest.fixture(scope="session")
def toolbox(tmp_path_factory):
    """An assignment with every kind of answer, released by the real command."""
    return released(Path(__file__).with_name("toolbox"), tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="session")
def toolbox_worker(toolbox):
    with unpacked(toolbox / "autograder.zip") as source, Worker(source, [toolbox]) as started:
        yield started


@pytest.fixture
def grade(toolbox_worker, tmp_path):
    return Graded(toolbox_worker, "toolbox", tmp_path)
