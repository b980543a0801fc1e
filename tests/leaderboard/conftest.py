import pytest

from droidlab_leaderboard.server.database import Database
from leaderboard.builders import write_release


@pytest.fixture
def release(tmp_path):
    return tmp_path / "autograder.zip"


@pytest.fixture
def key(release):
    return write_release(release)


@pytest.fixture
def database(tmp_path, key):
    opened = Database(tmp_path / "leaderboard.db", key, create=True)
    yield opened
    opened.close()
