from pathlib import Path

import pytest

from submissions import released
from term.classes import Term


@pytest.fixture
def term(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Term(tmp_path)


@pytest.fixture(scope="session")
def starter(tmp_path_factory):
    """The autograder.zip of a small assignment."""
    scales = Path(__file__).parents[1] / "release" / "scales"
    return released(scales, tmp_path_factory.mktemp("starter")) / "autograder.zip"
