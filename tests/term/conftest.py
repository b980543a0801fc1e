import pytest

from submissions import droidlab
from term.classes import Term


@pytest.fixture
def term(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Term(tmp_path)


@pytest.fixture(scope="session")
def starter(tmp_path_factory):
    """The autograder.zip of a new assignment."""
    folder = tmp_path_factory.mktemp("starter")
    for command in ("new", "release"):
        done = droidlab(command, "scales", cwd=folder)
        assert done.returncode == 0, done.stdout + done.stderr
    return folder / "dist" / "scales" / "autograder.zip"
