from pathlib import Path

import pytest

from term.classes import Term


@pytest.fixture
def term(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Term(tmp_path)


@pytest.fixture(scope="session")
def starter(release_of):
    """The autograder.zip of a small assignment."""
    return release_of(Path(__file__).parents[1] / "release" / "scales") / "autograder.zip"
