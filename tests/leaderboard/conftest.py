import csv
import shutil

import pytest

from droidlab.main import main
from droidlab_leaderboard.server.database import Database
from leaderboard.builders import write_export, write_release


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


@pytest.fixture
def final(tmp_path, release, key, monkeypatch):
    """Runs `leaderboard final` in the test's folder. Gives the sheet's rows, and the page."""
    monkeypatch.chdir(tmp_path)

    def run(source, *options):
        if isinstance(source, list):
            shutil.rmtree(tmp_path / "export", ignore_errors=True)
            source = write_export(tmp_path / "export", source)
        out = tmp_path / "out"
        command = ["leaderboard", "final", release, source, "--out", out, *options]
        assert main(list(map(str, command))) == 0
        with (out / "standings.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file)), (out / "standings.html").read_text("utf-8")

    return run
