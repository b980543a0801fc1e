import textwrap
from pathlib import Path

import pytest

from droidlab_check.remote.code import Code
from droidlab_check.remote.host import Host
from droidlab_check.remote.link import Setup
from droidlab_check.remote.proxy import Namespace
from droidlab_kit.lab.local_link import LocalLink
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


@pytest.fixture
def notebook_with(tmp_path):
    """Call it with some code, for a `student` or a `solution` that holds it in this process."""
    codes = []

    def started(text):
        exec(textwrap.dedent(text), names := {"__name__": "__main__"})
        codes.append(code := Code(lambda: LocalLink(Host(names, tmp_path))))
        code.start(Setup(60))
        return Namespace(code)

    yield started
    for code in codes:
        code.finish()
